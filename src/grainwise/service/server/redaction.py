"""What a caller under an access policy may see of a reply.

SQL, plans and excerpts of the model's file spell out policies and hidden columns. So a field of a reply is emptied
unless it is listed here as safe, and one that is added later is hidden until someone has thought about it.
"""

from __future__ import annotations

from typing import Any

_SAFE_THROUGHOUT = frozenset(
    """
    by_level by_severity by_type capabilities chart condition context defaultValue examples excluded filterContext
    define filters formatted grain having metadata model_settings namespaces ontology_prefixes partial periodOverPeriod
    period_over_period parameters prefixes query rows value windowSpan window_span withinGroup
    """.split()
)
_SAFE_THROUGHOUT |= {"members", "queries", "questions", "drafts", "parameter_values", "derived_from", "where"}
"""These hold the caller's own rows, or parts of the model as the policies left it. Their keys may be users' names."""
_SAFE = frozenset(
    """
    abstract_type affected_data_objects aggregation allowFanOut anchor anchorObjects api_version backend
    batch_timeout_ms batch_warnings bidirectional boolean buckets bypasses bytes cache cached cached_at
    calculation entity folder hidden then unit within
    capacity_evicted cardinality carryForward cflMeasures cflMetrics chart_notes code column columns columns_from
    columns_to comment compiled component_measures concept confidence conversion_warnings count countLabel
    count_label created_at cumulativeType cumulative_type dataObject dataType data_object data_objects database
    database_checked database_detected default_timeout_ms definition delimiter depends_on description detail dialect
    dialects dimension dimensions distinct edges effective elapsed_ms enabled entries entries_cleared entry_count
    env error errors escape_hatch evictions exact_matches executable executed executes execution_time_ms
    expanded_iri expires_at expression extends external_concept_mappings fact_tables failed family fan_trap_risks
    fields filters_applied finding_count findings format found from_object functions fuzzy_matches generated_at
    grainToDate grain_to_date grains group handle health heartbeat_endpoint_enabled heartbeat_invalidations_total
    hint hit_count_total hit_rate hits id inherits input_validation intent_tags invalidated_cache_entries
    join_targets joins justification kind label last_accessed_at level limit lineage loads_models mappings match
    match_field max_args max_bytes max_disk_bytes max_entries max_expires_at max_models_per_session max_parallelism
    max_queries max_sessions max_size_bytes max_ttl_seconds max_value_bytes maximum measure measures mermaid message
    metrics min_args min_ttl_seconds minimum miss_count_total misses model model_count model_id model_load
    model_persisted models name nested_in next next_sweep_at nodes not_executable now num_class object objects
    offset oldest_entry oneshot_batch ontology_version orderDirection orphan_data_objects override_database_timezone
    owner partitionBy path path_name per percentile planner planner_reason population primary_key problems
    query_execute reason recorded_at reference references relation required resolved restricted result result_type
    results root row_count rules runs_sql schema score searchable secondary semantics series session_id
    session_max_age_seconds session_ttl_seconds sessions severities severity shared signature single_model_mode skipped
    source splitBy sql_valid statistics status suggested_pattern suggestion suggestions summary supported_aggregations
    supported_functions sweep_interval_seconds synonym_matches synonyms table table_ref tables target text
    timeDimension time_dimension time_grain timezone to_object total total_size_bytes tracked_physical_tables
    truncated ttl_evicted ttl_seconds ttl_source type types unfiltered unknown_freshness_default_ttl
    unknown_freshness_policy unreachable_dimensions until utc valid validation value_search values variables verdict
    version via warnings warnings_count window windowFunction with_findings would_compile
    """.split()
)
_SAFE |= frozenset(
    """
    after against before came_and_left change contribution date home incomplete lines mix notes of period rate role
    searched share accumulates allowed caller default folder guessed hidden keeps top unread views
    """.split()
)
"""Plain values, or lists and mappings whose own fields are checked in turn."""


def redacted(data: Any) -> Any:
    """
    >>> redacted({"row_count": 1, "sql": "SELECT 1", "results": [{"name": "a", "new_field": [1]}]})
    {'row_count': 1, 'sql': '', 'results': [{'name': 'a', 'new_field': []}]}
    """
    if isinstance(data, list | tuple):
        return [redacted(item) for item in data]
    if isinstance(data, dict):
        return {key: _field(key, value) for key, value in data.items()}
    return data


def _field(key: str, value: Any) -> Any:
    if key in _SAFE_THROUGHOUT:
        return value
    if key in _SAFE:
        return redacted(value)
    return type(value)() if isinstance(value, list | str) else None
