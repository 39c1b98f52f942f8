"""The shape of an OBML document. Names and expressions are resolved later."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, WithJsonSchema

from grainwise.model.shape import LOWER, Name, Scalar, Shape, Whole
from grainwise.sql.dates import GRAINS
from grainwise.sql.dialects import DialectName
from grainwise.sql.types import cast_type

_DURATION = re.compile(r"[1-9]\d*[smhdw]|P(?=\d|T\d)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?")


def _cast_type(text: str) -> str:
    if found := cast_type(text):
        return found
    raise ValueError("must be decimal(p, s), bigint, integer, double, date, timestamp, time, string or boolean")


def _decimal_type(text: str) -> str:
    found = cast_type(text)
    if found and found.startswith("decimal"):
        return found
    raise ValueError("must be a decimal type such as decimal(18, 2)")


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("must be an IANA time zone such as Europe/Berlin") from None


def _duration(text: str) -> str:
    if _DURATION.fullmatch(text):
        return text
    raise ValueError("must be a duration such as 15m, 1d or PT6H")


def _version(value: object) -> object:
    if str(value) in ("1", "1.0"):
        return 1.0
    raise ValueError("must be 1.0")


def _count_label(pattern: str) -> str:
    if "{object}" in pattern and not set("{}") & set(pattern.replace("{object}", "")):
        return pattern
    raise ValueError("must hold {object} and no other placeholder")


def leaf_or_group(value: object) -> str:
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", ())
    return "<group>" if "filters" in keys or "logic" in keys else "<leaf>"


AbstractType = Literal[
    "string", "json", "int", "float", "decimal", "date", "time", "time_tz", "timestamp", "timestamp_tz", "boolean",
    "unknown",
]  # fmt: skip
Unit = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
Grain = Literal[Unit, "fiscal_year", "fiscal_quarter"]
AnyGrain = Annotated[str, WithJsonSchema({"anyOf": [{"enum": list(GRAINS)}, {"type": "string"}]})]
"""One of those, or of a calendar table. Loading checks it."""
Aggregation = Literal[
    "sum", "avg", "min", "max", "count", "count_distinct", "any_value", "mode", "median", "percentile_cont",
    "percentile_disc", "first", "last", "listagg", "stddev", "variance", "stddev_pop", "var_pop", "corr", "covar_pop",
    "covar_samp", "regr_slope", "regr_intercept", "measure", "agg", "aggregate",
]  # fmt: skip
WindowFunction = Literal[
    "rank", "dense_rank", "row_number", "ntile", "lag", "lead", "first_value", "last_value",
    "sum", "avg", "min", "max", "count",
]  # fmt: skip
Reaggregation = Literal[
    "sum", "avg", "min", "max", "count", "median", "percentile_cont", "percentile_disc", "first", "last"
]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Direction = Annotated[Literal["asc", "desc"], LOWER]
Logic = Annotated[Literal["and", "or"], LOWER]
Mode = Annotated[Literal["RELATIVE", "FIXED"], BeforeValidator(lambda v: v.upper() if isinstance(v, str) else v)]
CastType = Annotated[str, AfterValidator(_cast_type)]
Zone = Annotated[str, AfterValidator(_zone)]
Duration = Annotated[str, AfterValidator(_duration)]
Positive = Annotated[Whole, Field(ge=1, le=1_000_000)]
Percentile = Annotated[float, Field(gt=0, lt=1)]
Names = Annotated[list[Name], Field(default_factory=list)]


class Extension(Shape):
    vendor: str
    data: str


class ConceptMapping(Shape):
    concept: str
    relation: Literal["exact", "close", "broader", "narrower", "related"]
    justification: Literal["curated", "imported", "generated", "inferred", "lexical"] | None = None
    source: str | None = None
    ontology_version: str | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    comment: str | None = None


class Described(Shape):
    description: str | None = None
    owner: str | None = None
    custom_extensions: list[Extension] = Field(default_factory=list)


class Element(Described):
    synonyms: list[str] = Field(default_factory=list)
    external_concept_mappings: list[ConceptMapping] = Field(default_factory=list)


class Listed(Shape):
    """How a field appears in listings. None of it changes a number."""

    hidden: bool = False
    label: Name | None = None
    folder: Name | None = None


class ColumnSpec(Described):
    code: Name | None = None
    abstract_type: AbstractType = "string"
    expression: str | None = None
    measure: Name | None = None
    primary_key: bool = False
    grain: Grain | None = None
    sql_type: str | None = None
    sql_precision: Positive | None = None
    sql_scale: Annotated[Whole, Field(ge=0)] | None = None
    even_if_missing: bool = False
    num_class: Literal["categorical", "additive", "non-additive"] | None = None
    comment: str | None = None
    synonyms: list[str] = Field(default_factory=list)

    @property
    def is_stored(self) -> bool:
        """Whether the table holds it, so that it is computed neither by a formula nor by a measure."""
        return self.expression is None and not self.measure


class AsOf(Shape):
    column: Name
    from_: Name = Field(alias="from")
    to: Name | None = None


class JoinSpec(Shape):
    join_type: Literal["many-to-one", "one-to-one", "many-to-many"]
    join_to: Name
    columns_from: Names
    columns_to: Names
    as_of: AsOf | None = None
    required: bool = False
    secondary: bool = False
    path_name: Name | None = None
    bidirectional: bool = False
    leads: Literal["forward", "back", "both"] | None = None


class ColumnRef(Shape):
    data_object: Name
    column: Name


class Refresh(Shape):
    mode: Literal["static", "interval", "heartbeat"]
    interval: Duration | None = None
    anchor: Annotated[str, Field(pattern=r"^([01]?\d|2[0-3]):[0-5]\d$")] | None = None
    timezone: Zone | None = None
    max_staleness: Duration | None = None


class CalendarSpec(Shape):
    date: Name
    grains: dict[Name, Annotated[list[Name], Field(min_length=1)]] = Field(default_factory=dict)


class ObjectSpec(Element):
    code: str | None = None
    sql: Name | None = None
    query: dict[str, Any] | None = None
    database: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    columns: Annotated[dict[Name, ColumnSpec], Field(min_length=1)]
    joins: list[JoinSpec] = Field(default_factory=list)
    countable: bool = True
    count_label: Name | None = None
    nested_in: ColumnRef | None = None
    calendar: CalendarSpec | Literal[False] | None = None
    refresh: Refresh | None = None
    comment: str | None = None


class DimensionSpec(Element, Listed):
    data_object: Name = ""
    column: Name = ""
    """With `shared`, loading fills in these two from its first member."""
    shared: Annotated[list[Name], Field(min_length=2)] | None = None
    result_type: AbstractType | None = None
    time_grain: AnyGrain | None = None
    via: Name | None = None
    path_name: Name | None = None
    value_search: bool = True
    join_path: list[Name] = Field(default_factory=list)
    format: str | None = None


DatePart = Literal["year", "quarter", "month", "week", "day", "hour", "minute", "day_of_week", "dow"]


class DefinedDimension(DimensionSpec):
    """One that a query defines. It can add no computed column, so it may take a part of a date."""

    date_part: DatePart | None = None


class TypedValue(Shape):
    data_type: AbstractType = "string"
    value_string: str | None = None
    value_int: Whole | None = None
    value_float: Scalar = None
    value_date: str | None = None
    value_boolean: bool | None = None
    is_null: bool = False


class MeasureFilter(Shape):
    column: ColumnRef
    operator: str = "equals"
    values: list[TypedValue] = Field(default_factory=list)


class Comparison(Shape):
    field: Name
    op: str
    value: Any = None


class MeasureFilterGroup(Shape):
    logic: Logic = "and"
    filters: list[MeasureCondition] = Field(min_length=1)
    negated: bool = False


def _measure_condition(value: object) -> str:
    is_comparison = "field" in value if isinstance(value, dict) else isinstance(value, Comparison)
    return "<comparison>" if is_comparison else leaf_or_group(value)


MeasureCondition = Annotated[
    Annotated[MeasureFilter, Tag("<leaf>")]
    | Annotated[Comparison, Tag("<comparison>")]
    | Annotated[MeasureFilterGroup, Tag("<group>")],
    Discriminator(_measure_condition),
]


class GrainSpec(Shape):
    mode: Mode = "RELATIVE"
    include: Names
    exclude: Names
    keep_only: Names


class FilterContext(Shape):
    mode: Mode = "RELATIVE"
    include: list[Comparison] = Field(default_factory=list)
    exclude: Names
    keep_only: Names


class WithinGroup(Shape):
    column: ColumnRef
    order: Direction | None = None


class MeasureSpec(Element, Listed):
    aggregation: Annotated[Aggregation, LOWER] = "sum"
    columns: list[ColumnRef] = Field(default_factory=list)
    expression: str | None = None
    distinct: bool = False
    filters: list[MeasureCondition] = Field(default_factory=list)
    filter: MeasureCondition | None = None
    default_value: Scalar = None
    total: bool = False
    grain: GrainSpec | None = None
    filter_context: FilterContext | None = None
    split_by: list[Name] = Field(default_factory=list)
    anchor: Name | None = None
    uses: list[Name] = Field(default_factory=list)
    allow_fan_out: bool = False
    join_path: list[Name] = Field(default_factory=list)
    delimiter: str | None = None
    within_group: WithinGroup | None = None
    percentile: Percentile | None = None
    result_type: AbstractType | None = None
    data_type: CastType | None = None
    format: str | None = None


class WindowSpan(Shape):
    count: Positive
    unit: Unit


class PeriodOverPeriod(Shape):
    time_dimension: Name
    grain: AnyGrain = "month"
    offset: Annotated[Whole, Field(ge=-100_000, le=100_000)] = -1
    offset_grain: AnyGrain = "year"
    comparison: Literal["percentChange", "ratio", "difference", "previousValue"] = "percentChange"


class WindowFrame(Shape):
    preceding: Positive


class FunnelStep(Shape):
    measure: Name
    time_dimension: Name | None = None


def _step(value: object) -> object:
    return {"measure": value} if isinstance(value, str) else value


class ByDate(Shape):
    time_dimension: Name
    longer_periods: Literal["first", "last", "avg", "start"] | None = None
    by_grain: dict[Name, Name | None] = Field(default_factory=dict)
    undated: Name | None = None
    fill: bool = False


class MetricSpec(Element, Listed):
    type: Literal["derived", "cumulative", "period_over_period", "window", "reaggregate", "conversion"] = "derived"
    expression: str | None = None
    measure: Name | None = None
    time_dimension: Name | None = None
    partition_by: Names
    cumulative_type: Annotated[Literal["sum", "avg", "min", "max", "count"], LOWER] | None = None
    window: Positive | None = None
    grain_to_date: AnyGrain | None = None
    window_span: WindowSpan | None = None
    until: Name | None = None
    period_over_period: PeriodOverPeriod | None = None
    window_function: Annotated[WindowFunction, LOWER] | None = None
    order_direction: Direction | None = None
    offset: Positive | None = None
    buckets: Annotated[Positive, Field(ge=2)] | None = None
    default_value: Scalar = None
    frame: WindowFrame | None = None
    per: Names
    aggregation: Annotated[Reaggregation, LOWER] | None = None
    percentile: Percentile | None = None
    having: list[Comparison] = Field(default_factory=list)
    population: Literal["facts", "dimension"] | None = None
    carry_forward: bool = False
    entity: Name | None = None
    then: list[Annotated[FunnelStep, BeforeValidator(_step, json_schema_input_type=FunnelStep | str)]] = Field(
        default_factory=list, max_length=20
    )
    within: WindowSpan | None = None
    calculation: Literal["rate", "count"] = "rate"
    join_path: list[Name] = Field(default_factory=list)
    by_date: ByDate | None = None
    any_date: bool = False
    data_type: CastType | None = None
    format: str | None = None


class StaticFilter(Shape):
    data_object: Name
    column: Name
    operator: str = "equals"
    value: Any = None
    values: list[Scalar] | None = None
    enforce: Literal["relevant", "always"] = "relevant"


class Settings(Shape):
    default_numeric_data_type: Annotated[str, AfterValidator(_decimal_type)] | None = None
    default_dialect: DialectName | None = None
    expression_mode: Literal["permissive", "portable"] = "permissive"
    week_start: Annotated[Weekday, LOWER] = "monday"
    conventions: Literal["metricflow"] | None = None
    fiscal_year_start: Annotated[Whole, Field(ge=1, le=12)] | None = None
    default_timezone: Zone | None = None
    query_timezone: Zone | None = None
    override_database_timezone: bool = False
    default_locale: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*$")] | None = None


class RuleCondition(Shape):
    field: Name | None = None
    op: str | None = None
    value: Any = None
    all: list[RuleCondition] | None = None
    any: list[RuleCondition] | None = None
    not_: RuleCondition | None = Field(None, alias="not")
    rule: Name | None = None


class RuleSpec(Element):
    condition: RuleCondition
    type: Literal["classification", "eligibility", "validation", "constraint"] = "classification"
    grain: Names
    severity: Literal["info", "warning", "error"] | None = None


class Example(Shape):
    name: Name
    description: str
    query: dict[str, Any]
    intent_tags: list[str] = Field(default_factory=list)
    expect: list[list[Scalar]] | None = None


class Ontology(Shape):
    prefixes: dict[str, str] = Field(default_factory=dict)


class Policy(Shape):
    unless: dict[Name, Annotated[list[Scalar], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]] = Field(
        default_factory=dict
    )


class RowPolicy(Policy):
    data_object: Name
    column: Name
    attribute: Name


class FieldPolicy(Policy):
    hide: Names
    mask: Names
    text: str | None = Field(None, alias="with")


class Access(Shape):
    rows: list[RowPolicy] = Field(default_factory=list)
    fields: list[FieldPolicy] = Field(default_factory=list)


class StoredTable(Shape):
    code: Name
    database: str | None = None
    schema_name: str | None = Field(None, alias="schema")


class RollupSpec(Shape):
    description: str | None = None
    dimensions: Names
    measures: list[Name]
    max_age: Duration | None = None
    table: StoredTable | None = None
    columns: dict[Name, Name] = Field(default_factory=dict)
    refreshed_at: Name | None = None
    always_fresh: bool = False


class ParameterSpec(Shape):
    type: Literal["string", "int", "float", "decimal", "date", "timestamp", "boolean"]
    default: Scalar = None
    allowed: Annotated[list[Scalar], Field(min_length=1)] | None = None
    description: str | None = None


class ViewSpec(Shape):
    fields: Annotated[list[Name], Field(min_length=1)]
    description: str | None = None


class Definitions(Shape):
    dimensions: dict[Name, DimensionSpec] = Field(default_factory=dict)
    measures: dict[Name, MeasureSpec] = Field(default_factory=dict)
    metrics: dict[Name, MetricSpec] = Field(default_factory=dict)


class QueryDefinitions(Definitions):
    dimensions: dict[Name, DefinedDimension] = Field(default_factory=dict)  # type: ignore[assignment]


class ModelSpec(Definitions, Described):
    version: Annotated[float, BeforeValidator(_version), WithJsonSchema({"enum": [1.0, "1.0"]})] = 1.0
    name: Name | None = None
    data_objects: dict[Name, ObjectSpec] = Field(default_factory=dict)
    filters: list[StaticFilter] = Field(default_factory=list)
    settings: Settings = Field(default_factory=Settings)
    expose_counts: bool = True
    count_label_pattern: Annotated[str, AfterValidator(_count_label)] = "{object} Count"
    rules: dict[Name, RuleSpec] = Field(default_factory=dict)
    examples: list[Example] = Field(default_factory=list)
    ontology: Ontology = Field(default_factory=Ontology)
    external_concept_mappings: list[ConceptMapping] = Field(default_factory=list)
    access: Access | None = None
    rollups: dict[Name, RollupSpec] = Field(default_factory=dict)
    parameters: dict[Name, ParameterSpec] = Field(default_factory=dict)
    views: dict[Name, ViewSpec] = Field(default_factory=dict)
    extends: Names
    inherits: Name | None = None
