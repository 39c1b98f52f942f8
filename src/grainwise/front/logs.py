"""A server's log, on standard error: lines for a person, or JSON for a collector."""

from __future__ import annotations

import json
import logging
import os
from contextvars import ContextVar
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from typing import Any

from grainwise.environment import bad_setting
from grainwise.problems import Error
from grainwise.service.logs import audit_log
from grainwise.service.logs import log as log
from grainwise.service.settings import Settings

REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="")


def unforeseen() -> Error:
    """All that a client is told of an exception that was logged."""
    return Error.of("INTERNAL_ERROR", "The server failed. Its log has the details.")


class _Formatter(logging.Formatter):
    def __init__(self, style: str) -> None:
        super().__init__()
        self.style = style

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        facts = {**({"request_id": REQUEST_ID.get()} if REQUEST_ID.get() else {}), **getattr(record, "facts", {})}
        trace = self.formatException(record.exc_info) if record.exc_info else ""
        if self.style == "console":
            line = " ".join([time, record.levelname, record.getMessage(), *(f"{k}={v}" for k, v in facts.items())])
            return f"{line}\n{trace}".rstrip()
        level = "severity" if self.style == "cloudrun" else "level"
        entry = {"time": time, level: record.levelname, "message": record.getMessage(), **facts}
        return json.dumps(entry | ({"exception": trace} if trace else {}), default=str)


class _PrivateFile(WatchedFileHandler):
    """Only its owner can read it. It is opened again when it has been rotated."""

    def _open(self) -> Any:
        return open(self.baseFilename, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600))


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Libraries log URLs and session ids at lower levels.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    log.setLevel(level)
    if settings.grainwise_audit_log:
        _start_audit(settings.grainwise_audit_log)


def _start_audit(path: str) -> None:
    try:
        handler = logging.StreamHandler() if path == "-" else _PrivateFile(path)
    except OSError as error:
        raise bad_setting("grainwise_audit_log", f"cannot be written: {error.strerror}") from None
    handler.setFormatter(_Formatter("json"))
    audit_log.handlers = [handler]
    audit_log.setLevel(logging.INFO)
