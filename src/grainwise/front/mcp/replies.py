"""Replies sized for an agent: nothing empty, nothing twice, and long results a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from decimal import Decimal
from typing import Any

import msgspec

from grainwise import limits
from grainwise.front.encoding import as_json
from grainwise.model.writing import to_json
from grainwise.service.results import Result, json_value
from grainwise.service.server.callers import Caller

_KEPT_WHOLE = frozenset({"query", "condition"})
_FOR_PROGRAMS = frozenset(
    "obqc_fan_trap obqc_issues fan_trap_risk semantic_query execution_time_ms next_tool row_count error_type".split()
)


def brief(caller: Caller, data: Any, *without: str) -> str:
    """JSON without its nulls and empty lists, the float noise in rows, or the keys named."""
    return as_json(_pruned(caller.shown(data), without, lambda rows: json_value(rows, True)))


def lean(
    text: str,
    as_table: bool = False,
    with_handle: bool = True,
    news: Callable[[list[Any]], list[Any]] = list,
    is_formatted: bool = False,
) -> str:
    """A reply with no empty key and none that only programs read, and with its rows as lists. Prose stays as it is.

    `news` picks the warnings to give. Where the text `is_formatted` for people, a point may part thousands.
    """
    try:
        data = msgspec.json.Decoder(float_hook=Decimal).decode(text)
    except msgspec.DecodeError:
        return text
    if not isinstance(data, dict):
        return text
    if isinstance(data.get("columns"), list) and "rows" in data:
        if as_table and not is_formatted:
            _drop_padding(data["columns"], data["rows"])
        data["columns"] = [column["name"] if isinstance(column, dict) else column for column in data["columns"]]
    if isinstance(data.get("warnings"), list):
        data["warnings"] = list(map(_line, news(data["warnings"])))
    rows = data.get("rows")
    if isinstance(rows, list):
        data["rows"] = [list(row.values()) if isinstance(row, dict) else row for row in rows]
    kept = {
        key: value
        for key, value in data.items()
        if key not in _FOR_PROGRAMS and (value is not False or key == "success")
    }
    kept = _pruned(kept)
    return _table(kept, with_handle) if as_table and "rows" in kept else to_json(kept)


def _drop_padding(columns: list[dict[str, Any]], rows: list[list[Any]]) -> None:
    """PostgreSQL pads an average to 41.7500000000000000. Decimals arrive here as text."""
    places = [n for n, column in enumerate(columns) if column.get("type", "").startswith(("decimal", "numeric"))]
    for row in rows:
        for place in places:
            if isinstance(row[place], str) and "." in row[place]:
                row[place] = row[place].rstrip("0").removesuffix(".")


def _table(data: dict[str, Any], with_handle: bool) -> str:
    """A line of names and one for each row, parted by tabs. All else that the reply says follows, after ``#``."""
    lines = ["\t".join(map(_cell, row)) for row in (data["columns"], *data["rows"])]
    notes = data.get("warnings", [])
    said = {"columns", "rows", "warnings", "cached"}
    if "next" in data:
        notes.append(data["next"])
        said |= {"next", "handle", "truncated", "total_rows", "next_offset"}
    elif len(data["rows"]) < 2 or not with_handle:
        # A handle is for a chart or the next page, and one row makes neither.
        said.add("handle")
    if not data["rows"]:
        notes.append("No rows.")
    notes += [f"{key}: {v if isinstance(v, str) else to_json(v)}" for key, v in data.items() if key not in said]
    return "\n".join([*lines, *(f"# {line}" for note in notes for line in note.splitlines())])


def _cell(value: Any) -> str:
    """Text is quoted only where it could be misread: as NULL, as a note, or as more than one cell."""
    if not isinstance(value, str) or value in ("", "null") or value.startswith(('"', "#")):
        return to_json(value)
    return value if value.isprintable() and value.strip() == value else to_json(value)


def problem_line(code: str | None, message: str | None, hint: str | None) -> str:
    return " ".join(filter(None, (f"{code}:", message, hint)))


def _line(warning: Any) -> Any:
    if not isinstance(warning, dict):
        return warning
    if guesses := (warning.get("context") or {}).get("guesses"):
        # The hint names a command, which an agent cannot run.
        return " ".join([f"{warning['code']}:", *guesses])
    return problem_line(warning.get("code"), warning.get("message"), warning.get("hint"))


def page(
    caller: Caller, result: Result, handle: str | None = None, offset: int = 0, parts: int = 1
) -> tuple[Result, dict[str, Any]]:
    """The rows from `offset` that fit one of a reply's `parts`, and the keys that tell how to read on."""
    handle = handle or caller.keep(result)
    size = 0
    end = offset
    total = len(result.rows)
    while end < total and size < limits.PAGE_CHARACTERS / parts:
        size += len(as_json(result.rows[end]))
        end += 1
    notice = f"Rows {offset + 1}-{end} of {total}. For more, call execute_query with handle={handle}, offset={end}."
    more = {"truncated": True, "total_rows": total, "next_offset": end, "next": notice} if end < total else {}
    return replace(result, rows=result.rows[offset:end]), {"handle": handle, **more}


def _pruned(data: Any, without: Collection[str] = (), show_rows: Callable[[Any], Any] = lambda rows: rows) -> Any:
    """`data` with no empty value and no key of `without`. Rows stay, also if there are none."""
    if isinstance(data, list | tuple):
        return [_pruned(item, without, show_rows) for item in data]
    if not isinstance(data, dict):
        return data
    kept = {}
    for key, value in data.items():
        if key in without:
            continue
        if key == "rows":
            kept[key] = show_rows(value)
            continue
        pruned = value if key in _KEPT_WHOLE else _pruned(value, without, show_rows)
        if pruned not in (None, "", [], (), {}):
            kept[key] = pruned
    return kept
