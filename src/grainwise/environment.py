"""Reads environment variables. One that is empty counts as unset, and one that cannot be used is an error."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec

from grainwise.problems import Error, Problem, listed

VARIABLES: Mapping[str, str] = os.environ
"""Every variable as it was set, for credentials and for what a driver reads too."""

_BOOLEANS = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}
# As seconds, any of these fits the 32 bits in which drivers count milliseconds.
_Number = Annotated[float, msgspec.Meta(ge=0, lt=2_000_000)]


_SETTINGS: dict[str, tuple[Any, Any]] = {
    "ARTIFACT_KEEP_VERSIONS": (_Number, 3),
    "AUTO_CLEANUP_ON_STARTUP": (Literal["false", "true", "all"], "false"),
    "CHART_RETURN_BINARY": (bool, False),
    "DB_POOL_SIZE": (_Number, 5),
    "DB_VENDOR": (str, ""),
    "GRAINWISE_ALLOW_FUNCTIONS": (tuple[str, ...], ()),
    "GRAINWISE_AUTO_ROLLUPS": (bool, True),
    "GRAINWISE_AUTO_ROLLUPS_MAX_AGE": (_Number, 0),
    "GRAINWISE_AUTO_ROLLUPS_MB": (_Number, 1024),
    "GRAINWISE_CACHE_DIR": (str, ""),
    "GRAINWISE_CONNECT_TIMEOUT": (_Number, 10),
    "GRAINWISE_FILE_DATE_ORDER": (tuple[str, ...], ()),
    "GRAINWISE_FILE_DECIMAL_MARK": (tuple[str, ...], ()),
    "GRAINWISE_FILE_ENCODING": (tuple[str, ...], ()),
    "GRAINWISE_FILE_ROWS": (tuple[str, ...], ()),
    "GRAINWISE_FILE_SEPARATOR": (tuple[str, ...], ()),
    "GRAINWISE_IMPORT_DIR": (str, "import"),
    "GRAINWISE_MEMORY_LIMIT": (str, ""),
    "GRAINWISE_QUERY_TIMEOUT": (_Number, 300),
    "GRAINWISE_RULES_OFF": (str, ""),
    "GRAINWISE_TRUST_KEYS": (bool, False),
    "GRAPHRAG_EMBEDDING_MODEL": (str, ""),
    "METADATA_CACHE_TTL_SECONDS": (_Number, 300),
    "OBA_DATABASES": (tuple[str, ...], ()),
    "ONTOLOGY_BASE_URI": (str, ""),
    "ONTOLOGY_KEEP_VERSIONS": (_Number, 5),
    "ONTOLOGY_MAX_AGE_DAYS": (_Number, 60),
    "OUTPUT_DIR": (str, ""),
    "R2RML_BASE_IRI": (str, "http://mycompany.com/"),
    "WORKSPACE_MAX_AGE_DAYS": (_Number, 30),
}
"""The type and the default of each setting that holds with or without a server. A server's are in `Settings`."""


def setting(name: str) -> Any:
    return read(name, *_SETTINGS[name])


def text(name: str) -> str:
    """A variable whose name is not fixed, or is a driver's."""
    return VARIABLES.get(name, "").strip()


def read(name: str, kind: Any, default: Any = None, variables: Mapping[str, str] = VARIABLES) -> Any:
    """`kind` is `str`, `bool`, `tuple[str, ...]`, a `Literal` of words, or a number with its bounds."""
    given = variables.get(name, "").strip()
    try:
        return _parsed(given, kind) if given else default
    except ValueError as error:
        raise bad_setting(name, f"is {given!r}, but {error}") from None


def bad_setting(name: str, reason: str, hint: str | None = None) -> Error:
    return Error(Problem("INVALID_SETTING", f"{name.upper()} {reason}.", hint=hint))


def load_dotenv() -> None:
    """Add `./.env` to the environment. What is already set wins."""
    if os.path.isfile(".env"):
        import dotenv

        try:
            dotenv.load_dotenv(".env", encoding="utf-8-sig", interpolate=False)
        except UnicodeDecodeError as error:
            raise Error.of("FILE_NOT_READABLE", ".env is not UTF-8 text.", "Save it as UTF-8.") from error


def _parsed(given: str, kind: Any) -> Any:
    options = get_args(kind)
    if kind is str:
        return given
    if kind == tuple[str, ...]:
        return _items(given)
    if kind is bool or bool in options:
        if given.lower() not in _BOOLEANS:
            raise ValueError("must be true or false")
        return _BOOLEANS[given.lower()]
    if isinstance(options[0], str):
        if given.lower() not in options:
            raise ValueError(f"must be {listed(filter(None, options), 'or')}")
        return given.lower()
    try:
        return msgspec.convert(float(given), kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"must be a number in range ({str(error).replace('`', '').lower()})") from None
    except ValueError:
        raise ValueError("must be a number") from None


def _items(given: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, given.split(","))))
