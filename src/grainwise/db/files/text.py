"""A text file as UTF-8 with one kind of line end, which is all that DuckDB reads."""

from __future__ import annotations

import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import webencodings

from grainwise.db.files.stated import ENCODING, stated_for
from grainwise.db.files.still_written import at_rest
from grainwise.problems import Error

_BLOCK = 1 << 20
_OTHER_KINDS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF")
"""How a zip or .xlsx, an .xls, a Parquet and a PDF file begin. No encoding makes text of them."""
_BLANK_LINE = re.compile(r"\n[ \t]+(?=\n|\Z)")


def copy_as_utf8(path: Path, copy: Path) -> None:
    """A byte order mark names the file's encoding, or else the setting does. Nothing is guessed."""
    label = stated_for(path.name).encoding or "utf-8"
    encoding = webencodings.Encoding(label, codecs.lookup(label))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with at_rest(path), opener(path, "rb") as file, copy.open("w", encoding="utf-8", newline="") as out:
            texts, _ = webencodings.iter_decode(iter(partial(file.read, _BLOCK), b""), encoding, "strict")
            for lines in _whole_lines(texts):
                if "\0" in lines:
                    raise _not_text(path, encoding)
                # macOS writes an accent apart from its letter, which would make two groups of one city.
                out.write(unicodedata.normalize("NFC", _BLANK_LINE.sub("\n", f"\n{lines}")[1:]))
    except UnicodeError as error:
        raise _not_text(path, encoding) from error
    except (OSError, EOFError, zlib.error) as error:
        raise Error.of(
            "FILE_NOT_READABLE", f"{getattr(error, 'strerror', None) or error}.", "Check it, or export it again."
        ) from error


def needs_no_copy(path: Path) -> bool:
    """Whether it is ASCII with line feeds, which takes a tenth of the time of a copy to tell."""
    if stated_for(path.name).encoding or path.suffix.lower() == ".gz":
        return False
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _BLOCK), b"")
        return all(block.isascii() and b"\r" not in block and b"\0" not in block for block in blocks)


def _whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """The same text in blocks that end where a line does, with every line end a line feed."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    rest = ""
    for text in texts:
        lines, end, rest = (rest + line_ends.decode(text)).rpartition("\n")
        yield lines + end
    yield rest + line_ends.decode("", final=True)


def _not_text(path: Path, encoding: webencodings.Encoding) -> Error:
    with suppress(OSError), path.open("rb") as file:
        if file.read(4) in _OTHER_KINDS:
            hint = "Give a workbook or a Parquet file its own ending, unpack an archive, or export it again."
            return Error.of("FILE_NOT_READABLE", "It is no text, but another kind of file under this name.", hint)
    hint = f"Save it as UTF-8, or name its encoding, as in {ENCODING}='{path.name}=windows-1252' for a Western Excel's."
    return Error.of("FILE_NOT_READABLE", f"It is not text in the encoding {encoding.name}.", hint)
