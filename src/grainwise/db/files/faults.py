"""Says why a file cannot be read, and what to do, in place of DuckDB's own message."""

from __future__ import annotations

import re

import duckdb

from grainwise.db.duckdb import first_lines
from grainwise.problems import Error

_LINE = r"Error on Line: (\d+).*"
_BAD_RECORD = re.compile(r"Malformed JSON.*? at byte \d+ in (?:record/value|line) (\d+)", re.DOTALL)
_FAULTS = {
    rf"{_LINE}Expected Number of Columns: (\d+) Found: (\d+)": (
        "Line {0} has {2} cells, and the header has {1}. Put quotes around a value that holds the separator, or state "
        "the separator in GRAINWISE_FILE_SEPARATOR."
    ),
    rf"{_LINE}(?:unterminated quote|quote should be followed)": (
        "Line {0} has a quotation mark that is not closed. Close it, and double each one inside a value."
    ),
    r"Maximum line size|maximum_object_size": "One row is longer than 16 MB. Look for a quote that is not closed.",
    r"JSON": "It is not JSON with an object for each row. Save an array of objects, or one object on each line.",
    r"Hive partition": "Its partition folders do not all name the same columns. Move the odd ones away.",
    r"Permission denied": "It may not be read. Give this user the right to read it.",
    r"No files found|No such file": "It is no longer there. Try again.",
    r"(?i)parquet|magic bytes|thrift|TProtocol|footer": "It is no Parquet file, or is cut short. Export it again.",
    r"CSV": "Its rows are not laid out as CSV. Open it in a spreadsheet, and save it as CSV again.",
}


def fault_of(error: Error | duckdb.Error) -> str:
    if isinstance(error, Error):
        return " ".join(filter(None, (error.problems[0].message, error.problems[0].hint)))
    if found := _BAD_RECORD.search(str(error)):
        record = max(1, int(found[1]) - 1)  # DuckDB names the one after it.
        return f"It is not valid JSON, near record {record}. Save an array of objects, or one object on each line."
    for pattern, words in _FAULTS.items():
        if found := re.search(pattern, str(error), re.DOTALL):
            return words.format(*found.groups())
    cause = re.split(" Possible | Try ", first_lines(error))[0].partition("Error: ")[2]
    return f"Its values do not make a table ({cause}). Export it again, with one kind of value in each column."


def is_damaged_parquet(error: BaseException | None) -> bool:
    """Whether a query failed for that. The Parquet decoder's errors alone are of none of DuckDB's kinds."""
    return type(error) is duckdb.Error or bool(re.search(r'Failed to read file ".*\.parquet"', str(error), re.I))


def empty_file() -> Error:
    return Error.of("FILE_NOT_READABLE", "It is empty, so it has no header.", "Export it again, or remove it.")
