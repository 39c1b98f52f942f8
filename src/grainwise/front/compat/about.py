"""What a server can do and how it is set up, for clients that ask."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from grainwise import __version__
from grainwise.model.json_schema import SCHEMAS, described_schema
from grainwise.service.models.records import not_found
from grainwise.service.results import without_nulls
from grainwise.service.server.callers import Caller, Chosen


def json_schema(name: str) -> dict[str, Any]:
    if name not in SCHEMAS:
        raise not_found("schema", name, SCHEMAS)
    return described_schema(name)


def settings_report(caller: Caller, chosen: Chosen | None) -> dict[str, Any]:
    host, settings = caller.host, caller.host.settings
    batch = _prefixed(settings, "oneshot_batch_")
    cache = {key: value for key, value in _prefixed(settings, "cache_").items() if key != "dir"}
    report = {
        "version": __version__,
        "api_version": "v1",
        "single_model_mode": host.single,
        "session_ttl_seconds": host.sessions.idle,
        "session_max_age_seconds": host.sessions.max_age,
        "max_sessions": settings.max_sessions,
        "max_models_per_session": settings.max_models_per_session,
        "query_execute": host.executes,
        "restricted": caller.restricted,
        "dialect": {"env": settings.db_vendor or "duckdb", "effective": settings.db_vendor or "duckdb"},
        "oneshot_batch": batch,
        "cache": {
            **cache,
            "enabled": host.results.enabled,
            "heartbeat_endpoint_enabled": bool(settings.heartbeat_auth_token),
        },
    }
    if len(host.preloaded) == 1 and not caller.restricted:
        report["model_yaml"] = caller.source_text()
    own = chosen and chosen.model.spec.settings
    if chosen and own:
        report["model_settings"] = own.model_dump(by_alias=True, exclude_none=True)
        report["dialect"] = without_nulls(
            {"model": own.default_dialect, "env": settings.db_vendor or "duckdb", "effective": chosen.dialect()}
        )
    zone = chosen.model.zone if chosen else "UTC"
    now = datetime.now(UTC).replace(microsecond=0)
    report["timezone"] = without_nulls(
        {
            "model": own and own.default_timezone,
            "effective": zone,
            "override_database_timezone": bool(own and own.override_database_timezone),
            "now": now.astimezone(ZoneInfo(zone)).isoformat(),
            "utc": now.isoformat().replace("+00:00", "Z"),
            "database_detected": False,
        }
    )
    return report


def _prefixed(settings: Any, prefix: str) -> dict[str, Any]:
    names = (name for name in settings.__struct_fields__ if name.startswith(prefix))
    return {name.removeprefix(prefix): getattr(settings, name) for name in names}
