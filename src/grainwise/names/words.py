"""Reads the names of tables and columns as words.

>>> words("acctbal"), words("CSTMR_NR"), words("shipDate2")
(('account', 'balance'), ('customer', 'number'), ('ship', 'date', '2'))
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import takewhile

from grainwise.catalog.tables import CatalogTable
from grainwise.names import vocabulary as known
from grainwise.names.segmenting import segmented

Words = tuple[str, ...]

_GLUED_LENGTH = 9
_SURE_CONSONANTS = 5
"""With fewer, the one word of ours that fits may not be the one meant: "prs" is no person."""
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "skus": "sku", "menus": "menu"}
_UNCHANGED = re.compile(r".*(ss|us|is|ics|series|species|news|alias|canvas)|.{1,3}")
_GLUED = re.compile(r"(.{3,}?)(id|key|code|no|nr|num|price|preis|amount|betrag|qty|menge|datum)")
_LAST_LETTERS = re.compile(f"({'|'.join(known.LAST_LETTERS)})$")
_EXPORTED = re.compile(r"(?i)(?<=[a-z])([\W_]+(export|extract|dump))?[\W_]+20\d\d[-_.]?[01]\d[-_.]?[0-3]\d[\W\d_t]*$")


def tokens(name: str) -> Words:
    """The parts of a name as it is written, in lower case."""
    spaced = re.sub(r"(?<=[a-zà-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.replace("%", " percent ").replace("#", " number ").lower()))


@lru_cache(maxsize=50_000)
def words(name: str, sure: bool = False) -> Words:
    """The parts of a name, with glued words apart and abbreviations spelt out.

    With `sure`, for a name that people will read, one that may stand for several words stays: a "disc" is no discount.
    """
    return tuple([word for token in tokens(name) for word in _spelt(token, sure)])


def column_words(table: CatalogTable, sure: bool = False) -> dict[str, Words]:
    """The words of each column, without a prefix that they share, as ``l_`` or ``IN_``."""
    return dict(_column_words(table.name, tuple([column.name for column in table.columns]), sure))


def type_columns(table: CatalogTable, subject: Words) -> list[str]:
    """``sender_type`` for the subject ``('sender',)``: what may say which table each ``sender_id`` is a key of."""
    return [name for name, said in column_words(table).items() if subject and said == (*subject, "type")]


@lru_cache(maxsize=4_000)
def _column_words(table: str, columns: tuple[str, ...], sure: bool) -> dict[str, Words]:
    parts = [tokens(name) for name in columns]
    glued = {part[0][:2] for part in parts if part and len(part[0]) > 3}
    if len(parts) > 3 and len(glued) == 1 and all(len(name) in (5, 6) and name.isalnum() for name in columns):
        # Systems that allowed six letters spent two of them on the table: SDDOCO, SDLITM.
        parts = [("".join(part)[:2], *tokens(_LAST_LETTERS.sub(_apart, "".join(part)[2:]))) for part in parts]
    elif is_folded(columns):
        parts = _unfolded(parts)
    firsts = Counter(part[0] for part in parts if part[1:] and not part[1].isdigit())
    [(prefix, count)] = firsts.most_common(1) or [("", 0)]
    # Short words can be meant: car_id and car_model describe a car, and id_a and id_b are keys.
    meant = len(prefix) > 4 or prefix in known.MARKERS or prefix in map(singular, tokens(table))
    shared = not meant and count >= max(2, 0.8 * len(parts))
    return {
        name: words(" ".join(part[1:] if shared and part[1:] and part[0] == prefix else part), sure)
        for name, part in zip(columns, parts, strict=True)
    }


def is_folded(names: Sequence[str]) -> bool:
    """Whether no name of a column shows where its words end."""
    return len(names) > 2 and all(name.isalnum() and (name.islower() or name.isupper()) for name in names)


def _unfolded(parts: list[Words]) -> list[Words]:
    """``sbcustid``, ``sbcustname`` and ``sbcustjoindate`` are an id, a name and a join date."""
    shared = "".join(shared_start([part[0] for part in parts]))
    if len(shared) > 2 and shared not in known.WORDS and all(len(part[0]) > len(shared) + 1 for part in parts):
        parts = [(part[0][len(shared) :], *part[1:]) for part in parts]
    elif all(len(word) < _GLUED_LENGTH or word in known.WORDS for part in parts for word in words(" ".join(part))):
        # Plain words need no dictionary, which takes a tenth of a second to load.
        return parts
    return [tuple([word for token in part for word in _segments(token)]) for part in parts]


def shared_start(names: Sequence[Sequence[str]]) -> Words:
    """The letters, or the words, that all start with."""
    alike = takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))
    return tuple([parts[0] for parts in alike])


def _segments(token: str) -> Words:
    if token in known.UNSPLIT | known.BOOKKEEPING or _unglued(token, False):
        return (token,)
    return segmented(token)


def _apart(ending: re.Match[str]) -> str:
    return ending[0] if ending.string in known.WORDS else f" {known.LAST_LETTERS[ending[0]]}"


def table_words(table: CatalogTable) -> Words:
    """What one row is: ``('order',)`` for ``tbl_OrderHeaders``, and for ``Orders export 2024-06-01``."""
    return row_words(table.name)


def row_words(table: str, sure: bool = False) -> Words:
    found = words(_EXPORTED.sub("", table), sure)
    if found[1:] and found[-1] in ("export", "extract", "dump") and singular(found[-2]) != found[-2]:
        found = found[:-1]
    kept = [word for word in found if singular(word) not in known.TABLE_NOISE] or list(found)
    return (*kept[:-1], singular(kept[-1])) if kept and "of" not in kept else tuple(kept)


@lru_cache(maxsize=50_000)
def singular(word: str) -> str:
    if word in _IRREGULAR or not word.endswith("s") or _UNCHANGED.fullmatch(word):
        return _IRREGULAR.get(word, word)
    if word.endswith("ies") and not word.endswith(("movies", "cookies", "calories")):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "tuses", "buses", "puses")) else word[:-1]


def says(name: Iterable[str], kind: frozenset[str]) -> bool:
    return any(singular(word) in kind for word in name)


def is_marked(name: Words) -> bool:
    """Whether it says that it is a key: ``order_no`` does, and ``number_of_orders`` does not."""
    name = tuple(word for word in name if not word.isdigit())
    if not name or name[1:2] == ("of",):
        return False
    return name[-1] in known.MARKERS or (name[0] in known.MARKERS and name[0] not in ("number", "no", "key"))


def stem(name: Words) -> Words:
    """What a key column names: ``('customer',)`` for ``customer_id``."""
    return tuple([singular(word) for word in name if word not in known.MARKERS])


def skeleton(word: str) -> str:
    return word[:1] + re.sub("[aeiou]", "", word[1:])


def title(name: Iterable[str]) -> str:
    return " ".join(word.upper() if word in known.ACRONYMS else word.capitalize() for word in name)


def is_secret(name: str) -> bool:
    """Whether it holds a secret itself, as ``password_hash`` does. ``token_type`` and ``input_tokens`` hold none."""
    found = tuple(word for word in words(name) if not word.isdigit())
    if found[-2:] in {("card", "number"), ("security", "number"), ("security", "answer")}:
        return True
    if found[-1:] == ("key",):
        return says(found[-2:-1], known.KEYS_TO) or found[-2:] == ("access", "key")
    while found[1:] and found[-1] in known.FORMS_OF_SECRETS:
        found = found[:-1]
    # A commit or a transfer is known by its hash.
    return bool(found) and (found[-1] in known.SECRETS - {"hash"} or found[-1].endswith("password"))


def is_sensitive(name: str) -> bool:
    """Whether a column looks like a secret, or like a way to reach a person."""
    found = words(name)
    if not known.SECRETS.isdisjoint(found) or says(found, known.SECRETS - {"token", "pin"}):
        return True
    if re.search(r"passw|e_?mail|(api|access|private|secret).?key", name, re.I):
        return True
    numbered = says(found, frozenset({"card", "account", "security", "national", "license", "licence", "tax"}))
    return (says(found, known.CONTACT) and found[-1] not in ("id", "key")) or (
        numbered and found[-1] in ("number", "no")
    )


@lru_cache(maxsize=50_000)
def _spelt(token: str, sure: bool) -> Words:
    if token in known.ABBREVIATIONS:
        return (_in_full(token, sure),)
    if singular(token) in known.WORDS or token in known.UNSPLIT or token in known.ACRONYMS or len(token) > 40:
        return (token,)
    if token in _skeletons():
        return (token,) if sure and len(token) < _SURE_CONSONANTS else (_skeletons()[token],)
    if parts := _unglued(token, sure):
        return parts
    glued = _GLUED.fullmatch(token)
    # Many words end in "no", but few after a consonant.
    if glued and (glued[2] != "no" or glued[1][-1] not in "aeiou") and token not in known.BOOKKEEPING:
        return (*_spelt(glued[1], sure), *_spelt(glued[2], sure))
    return (token,)


def _in_full(token: str, sure: bool) -> str:
    return token if sure and token in known.AMBIGUOUS else known.ABBREVIATIONS.get(token, token)


@lru_cache(maxsize=50_000)
def _unglued(token: str, sure: bool) -> Words:
    """`token` as known words, longest first; empty unless all of it is known."""
    if token in known.ABBREVIATIONS or singular(token) in known.WORDS:
        return () if singular(token) in known.ENDINGS else (_in_full(token, sure),)
    for cut in range(len(token) - 2, 2, -1):
        head = token[:cut]
        if (head in known.ABBREVIATIONS or singular(head) in known.WORDS) and (rest := _unglued(token[cut:], sure)):
            return (_in_full(head, sure), *rest)
    return ()


@cache
def _skeletons() -> dict[str, str]:
    """Known words by their consonants, whole or cut short, where only one word fits."""
    whole: dict[str, set[str]] = {}
    cut: dict[str, set[str]] = {}
    for word in known.WORDS:
        bones = skeleton(word)
        for spelling in {bones, re.sub(r"(.)\1", r"\1", bones)}:
            whole.setdefault(spelling, set()).add(word)
            for length in range(4, len(spelling)):
                cut.setdefault(spelling[:length], set()).add(word)
    # With a vowel in it, a short token is as likely a word of its own: "art" is no "aorta".
    return {
        bones: min(fits)
        for bones, fits in (cut | whole).items()
        if len(fits) == 1 and len(bones) > 2 + (bones[0] in "aeiou")
    }
