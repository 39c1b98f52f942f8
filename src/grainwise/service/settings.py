"""A server's settings. Each is the environment variable of the same name, in capitals."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from grainwise import environment
from grainwise.problems import Error, Problem
from grainwise.sql.dialects import DialectName

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]
Port = Annotated[int, Meta(ge=0, le=65535)]

_MIB = 2**20


class Settings(Struct, frozen=True, kw_only=True):
    # Listening
    api_server_host: str = "localhost"
    api_server_port: Port = 8000
    mcp_server_host: str = "localhost"
    mcp_server_port: Port = 9000
    port: Port | None = None
    mcp_transport: Literal["stdio", "http", "sse"] = "stdio"
    mcp_stateless_http: bool = True
    mcp_behind_proxy: bool = False
    trusted_proxy_count: Count = 0
    grainwise_allowed_hosts: tuple[str, ...] = ()
    grainwise_allowed_origins: tuple[str, ...] = ()
    api_tls_cert: str = ""
    api_tls_key: str = ""
    api_tls_client_ca: str = ""
    expose_api_docs: bool = True
    expose_openapi_schema: bool = True
    log_level: Literal["debug", "info", "warning", "error", "critical"] = "info"
    log_format: Literal["console", "json", "cloudrun"] = "console"
    grainwise_audit_log: str = ""

    # Callers
    auth_mode: Literal["", "none", "api_key"] = ""
    auth_enabled: bool = False
    api_keys: tuple[str, ...] = ()
    api_key_header: str = "X-API-Key"
    grainwise_keys_file: str = ""
    grainwise_attributes: str = ""
    mcp_auth: Literal["none", "jwt"] = "none"
    mcp_auth_issuer: str = ""
    mcp_auth_audience: str = ""
    mcp_auth_jwks_uri: str = ""
    mcp_auth_public_key: str = ""
    mcp_auth_algorithm: str = "RS256"
    mcp_auth_required_scopes: tuple[str, ...] = ()
    mcp_auth_resource_url: str = ""
    heartbeat_auth_token: str = ""

    # Models and sessions
    model_files: tuple[str, ...] = ()
    model_dir: str = ""
    grainwise_reload: bool = True
    grainwise_store: str = ""
    session_ttl_seconds: Positive = 1800
    session_idle_timeout_seconds: Positive | None = None
    session_max_age_seconds: Positive = 86400
    session_cleanup_interval: Seconds = 60
    max_sessions: Positive = 500
    max_models_per_session: Positive = 10
    session_rate_limit: Count = 10
    disable_session_list: bool = False

    # Queries
    query_execute: bool | None = None
    db_vendor: Literal["", DialectName] = ""
    query_default_limit: Positive | None = None
    default_locale: str = ""
    grainwise_workers: Positive = 64
    db_max_queued_calls: Count = 128
    value_search_enabled: bool = True
    value_search_max_limit: Positive = 200
    value_search_fuzzy_domain_max: Count = 10_000
    value_search_timeout_ms: Positive = 30_000
    flight_enabled: bool = False
    flight_host: str = "localhost"
    flight_port: Port = 8815
    flight_auth_mode: Literal["none", "token"] = "none"
    flight_api_token: str = ""
    flight_tls_cert: str = ""
    flight_tls_key: str = ""
    flight_tls_client_ca: str = ""
    pgwire_enabled: bool = False
    pgwire_host: str = "localhost"
    pgwire_port: Port = 5432
    pgwire_auth_mode: Literal["scram", "scram-sha-256", "password"] = "scram"
    pgwire_max_connections: Positive = 64
    pgwire_query_timeout_seconds: Seconds = 60
    pgwire_auth_timeout_seconds: Seconds = 10
    pgwire_tls_cert: str = ""
    pgwire_tls_key: str = ""
    pgwire_tls_client_ca: str = ""
    oneshot_batch_max_queries: Positive = 50
    oneshot_batch_max_parallelism: Positive = 8
    oneshot_batch_default_timeout_ms: Positive = 30_000
    oneshot_batch_batch_timeout_ms: Positive = 120_000

    # Caches
    cache_backend: Literal["noop", "file"] = "noop"
    cache_dir: str = ""
    cache_min_ttl_seconds: Count = 5
    cache_max_ttl_seconds: Positive = 86400
    cache_max_value_bytes: Positive = 10 * _MIB
    cache_max_disk_bytes: Positive = 5120 * _MIB
    cache_sweep_interval_seconds: Positive = 86400
    cache_unknown_freshness_policy: Literal["no_cache", "default_ttl"] = "no_cache"
    cache_unknown_freshness_default_ttl: Positive = 300
    compile_cache_max_entries: Count = 2048
    compile_cache_max_bytes: Count = 64 * _MIB
    compile_cache_max_entry_bytes: Count = _MIB

    # Remote mode
    api_base_url: str = ""
    api_key: str = ""
    api_timeout: Seconds = 30
    api_ca_cert: str = ""
    api_client_cert: str = ""
    api_client_key: str = ""

    @property
    def idle_seconds(self) -> int:
        """How long a session lasts unused."""
        return self.session_idle_timeout_seconds or self.session_ttl_seconds

    def __repr__(self) -> str:
        return "<Settings>"  # Several of them are secrets.


def read_settings(variables: Mapping[str, str] = environment.VARIABLES) -> Settings:
    values: dict[str, Any] = {}
    problems: list[Problem] = []
    for field in msgspec.structs.fields(Settings):
        try:
            values[field.name] = environment.read(field.name.upper(), field.type, field.default, variables)
        except Error as error:
            problems += error.problems
    if problems:
        raise Error(*problems)
    return Settings(**values)
