"""The data objects of a draft, and what each of their columns is for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from msgspec.structs import replace

from grainwise.catalog.tables import CatalogColumn, CatalogLink, CatalogTable
from grainwise.discovery.keys.unique import is_calendar
from grainwise.discovery.meanings import primary_key
from grainwise.discovery.profile import Profile, Profiler, Stats
from grainwise.discovery.uncounted_rows import Kept, kept_rows
from grainwise.names import vocabulary as known
from grainwise.names.prefixes import rows_of
from grainwise.names.unused import unused
from grainwise.names.words import (
    Words,
    column_words,
    is_marked,
    is_secret,
    is_sensitive,
    says,
    singular,
    stem,
    title,
    words,
)
from grainwise.sql.nodes import DATED, NUMERIC

Use: TypeAlias = Literal["key", "link", "label", "time", "flow", "level", "rate", "number", "secret", "none"]
"""A flow adds up over anything, a level over anything but time, and a rate over nothing. A number may be any."""

_LONGEST_LABEL, _LONGEST_DESCRIPTION = 255, 60
_CLOCKS = {("date",), ("calendar",), ("time",), ("time", "of", "day")}
_FEW, _SIZES = 12, 60


@dataclass(eq=False)
class DraftField:
    name: str
    words: Words
    use: Use
    column: CatalogColumn
    stats: Stats | None = None
    expression: str = ""
    parts: tuple[str, ...] = ()
    """The physical columns that `expression` reads."""
    once_per: DraftField | None = None
    """What it belongs to, if each row of that repeats it."""
    same_per: DraftField | None = None
    """What it never varies within, though each row seems to count."""
    fineness: int | None = None
    """A number's decimals, or on how many days a date falls. It is read only where it decides something."""
    as_number: DraftField | None = None
    """Where digits that are held as text meet numbers: the column that each side joins by."""

    @property
    def sensitive(self) -> bool:
        return is_sensitive(self.column.name) or is_sensitive(self.name)


@dataclass(eq=False)
class DraftJoin:
    link: CatalogLink
    target: Object
    role: Words
    """What the column's name adds to the target's: ``('ship',)`` for ship_address_id."""
    path_name: str = ""
    secondary: bool = False
    bidirectional: bool = False
    inference: str = ""
    choice: str = ""
    """The guesses that it rests on: that it exists, and that it is the one meant."""
    as_of: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Object:
    name: str
    row: Words
    table: CatalogTable
    rows: int
    fields: dict[str, DraftField]
    """By physical name."""
    key: tuple[str, ...]
    caption: DraftField | None
    """What a person calls one row."""
    counted_as: str
    code: str
    """Its table's name in the catalog."""
    kept: Kept
    joins: list[DraftJoin] = field(default_factory=list)
    event: bool = False
    """Whether its rows happen, as orders and their lines do, rather than describe something."""
    counts_rows: bool = True
    """Whether its count is the plain one that every data object has."""
    note: str = ""
    copy: bool = False
    role: str = ""
    """What a copy stands for."""
    referred_to: bool = False
    namesakes: bool = False
    """Whether rows share a caption."""
    own_name: DraftField | None = None
    """The caption of things that each have a key. Two of them with one name are still two."""
    document: tuple[DraftField, str] | None = None
    """The order or invoice that its rows are lines of, where that has no table of its own; and what one is called."""
    sql: str = ""
    """What is read in place of its table."""
    of_dates: bool = False
    remarks: list[str] = field(default_factory=list)
    """What was left out of it, and why."""

    def lines_of(self, document: DraftField, noun: Words) -> None:
        """If `orders` holds the lines of orders, its rows are counted as lines. With an order_id each, they are not."""
        keys = [self.fields[name].words for name in self.key]
        if len(keys) == 1 and stem(keys[0])[-1:] == self.row[-1:] == noun[-1:]:
            return
        self.document = document, title(noun)
        if self.row[-len(noun) :] == noun:
            self.counted_as = joined(self.name, "Line")

    def used_as(self, *uses: Use) -> list[DraftField]:
        return [found for found in self.fields.values() if found.use in uses]

    def column_of(self, found: DraftField) -> dict[str, str]:
        """How a dimension, a measure or a filter names one of its columns."""
        return {"dataObject": self.name, "column": found.name}

    def free_name(self, wish: str) -> str:
        """For a column that is to be added."""
        return Namespace(found.name for found in self.fields.values()).claim(wish)

    @property
    def rows_read(self) -> int:
        """How many rows were profiled, going by its fullest column."""
        return max((found.stats.filled for found in self.fields.values() if found.stats), default=0)

    @property
    def named(self) -> bool:
        """Whether its rows have names of their own. Those of a log repeat a few."""
        stats = self.caption.stats if self.caption else None
        return self.caption is not None and (
            not stats or bool(self.caption.expression) or 3 * stats.distinct > stats.filled
        )

    @property
    def is_fact(self) -> bool:
        """Whether its rows are events, or tell of a period each, as a player's season does."""
        periods = (
            f for f in self.used_as("key", "link", "label") if stem(f.words) and set(stem(f.words)) <= known.PERIODS
        )
        return self.event or (len(self.key) > 1 and any(f.column.name in self.key for f in periods))

    @property
    def is_calendar(self) -> bool:
        return self.referred_to and self.of_dates

    @property
    def day(self) -> DraftField | None:
        """In a calendar, the date that each row describes."""
        if not self.is_calendar:
            return None
        dates = [f for f in self.used_as("time") if f.column.type == "date" and not says(f.words, known.PERIODS)]
        return next((f for f in dates if not f.stats or f.stats.distinct == f.stats.filled), None)

    @property
    def primary_joins(self) -> list[DraftJoin]:
        return [join for join in self.joins if not join.secondary]


@dataclass(frozen=True, eq=False)
class Entry:
    """A dimension, measure or metric, as it is written."""

    name: str
    owner: Object
    spec: dict[str, Any]
    field: DraftField | None = None
    guess: str = ""


class Namespace:
    """Hands out each name once, in any letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def __contains__(self, name: object) -> bool:
        return str(name).lower() in self._taken

    def claim(self, *choices: str) -> str:
        """The first choice that is free, else the last with a number."""
        name = next((name for name in choices if name not in self), None) or unused(choices[-1], self)
        self._taken.add(name.lower())
        return name


def joined(*names: str) -> str:
    """``Order Line`` and ``Line Number`` give ``Order Line Number``."""
    found: list[str] = []
    for parts in map(str.split, names):
        ours, theirs = ([singular(word.lower()) for word in side] for side in (found, parts))
        overlap = max(n for n in range(min(len(ours), len(theirs)) + 1) if ours[len(ours) - n :] == theirs[:n])
        found = found[: len(found) - overlap] + parts
    return " ".join(found)


def prefixed(owner: str, name: str, otherwise: str) -> str:
    """A last choice of name. Vendor's column Vendor is no "Vendor Vendor", but `otherwise`."""
    return f"{owner} {name}" if joined(owner, name) == f"{owner} {name}" else otherwise


def use_of(name: Words, column: CatalogColumn, stats: Stats | None = None) -> Use:
    """What a column that is no key or link is for, going by its name, its type and, if known, its values."""
    if column.type in ("unknown", "json") or says(name, known.BOOKKEEPING):
        return "none"
    if column.type in DATED:
        return "time"
    if column.type not in NUMERIC:
        long = stats is not None and stats.high > (_LONGEST_DESCRIPTION if "description" in name else _LONGEST_LABEL)
        return "none" if (long and not says(name, known.NAMES)) or says(name[-1:], known.PROSE) else "label"
    whole = stats.whole if stats else column.type == "int"
    head = tuple(word for word in name if not word.isdigit())[-1:]
    if says(head, known.COORDINATES):
        return "none"
    shares = stats is not None and not stats.whole and 0 <= stats.low <= stats.high <= 1
    counting = name[:1] == ("number",) and len(name) > 1 and name[-1] not in known.MARKERS
    if (whole and is_marked(name) and not counting) or is_sensitive(column.name):
        return "label"
    if whole and len(name) == 1 and name[0] in known.NUMBERED | known.PARTIES:
        return "label"
    if whole and len(name) == 2 and name[1] in known.PERSON_ROLES and not says(name, known.AMOUNTS):
        return "label"
    if says(head, known.LABELS) and not _measures_despite(name, head) and head[0] not in known.LONG_UNITS:
        return "label"
    # Hours are a length of time, but an hour is read off the clock.
    if (
        whole
        and head
        and head[0] in known.DURATIONS | {"day"}
        and "per" not in name
        and (not stats or stats.high <= 366)
    ):
        return "label"
    if whole and (name[:1] in (("is",), ("has",)) or says(head, known.INSTANTS | known.NAMES | known.ORDERINGS)):
        return "label"
    if name[-1:] == ("shares",):
        return "number"
    if is_unit_price(name) or (says(name, known.RATES) and not is_line_total(name)):
        return "rate"
    if says(name, known.LEVELS) and not says(head, known.MOVEMENTS):
        return "level"
    if counting or (says(head, known.PERIODS) and head[0] not in known.LONG_UNITS) or _is_flow(name, whole):
        return "rate" if shares and says(name if not says(head, known.WORDS) else head, known.SHARES) else "flow"
    if whole and stats and stats.filled and not says(name, known.AMOUNTS):
        years = stats.low >= 1900 and stats.high <= 2100
        serials = stats.low >= 1e8 and stats.high < 10 * stats.low and stats.distinct == stats.filled > _FEW
        counted = any(word != singular(word) for word in (*head, *head_of(name)))
        if (
            years
            or _are_days(stats)
            or serials
            or (stats.distinct <= _FEW and not counted and (stats.high <= _FEW or 2 * stats.distinct < stats.filled))
        ):
            return "label"
    if shares and not says(name, known.AMOUNTS):
        return "rate"
    return "label" if whole and head == ("size",) and stats and stats.distinct <= _SIZES else "number"


def head_of(name: Words) -> Words:
    """The word that says what a number is: "seats" in ``seats_sold_2024``, and "sales" in ``net_sales_in_usd``."""
    end = next((at for at, word in enumerate(name) if at and word in known.PREPOSITIONS), len(name))
    said = list(name[:end])
    qualifiers = known.CURRENCIES | known.CURRENCY_CODES | known.UNITS | known.RELATIVE_TIMES | known.PERIODS
    while len(said) > 1 and (said[-1] in qualifiers or said[-1].isdigit() or said[-1].endswith("ed")):
        said.pop()
    return tuple(said[-1:])


def _is_flow(name: Words, whole: bool) -> bool:
    """Net sales are sales, but a sales size, a tax band and a sort order are not."""
    head = head_of(name)
    if says(name, known.DURATIONS) or not known.LONG_UNITS.isdisjoint(name):
        return False
    if says(name[:1], known.TOTALS):
        return True
    if says(head, known.FLOWS | known.QUANTITIES):
        return head[0] not in known.COUNTS - {"count"}
    if says(head, frozenset({"cost", "value"}) | known.PRICES):
        return says(name, known.FLOWS | known.WHOLES)
    # Federal tax may be written tax_federal. Codes and bands have no cents.
    return not whole and says(name[:1], known.PAYMENTS)


def _are_days(stats: Stats | None) -> bool:
    return stats is not None and stats.whole and stats.low >= 19_000_101 and stats.high <= 21_001_231


def is_line_total(name: Words) -> bool:
    """An extended or total price is for the whole line, and adds up."""
    if name[:2] == ("line", "item"):
        name = name[2:]
    return says(name, known.WHOLES) and not says(name, known.RATES - known.PRICES)


def is_unit_price(name: Words) -> bool:
    per_unit = says(name[:-1], known.PER_UNIT) and says(name[-1:], known.PRICES | {"cost", "amount", "value", "fee"})
    return (says(name, known.PRICES) or per_unit) and not is_line_total(name)


def _measures_despite(name: Words, head: Words) -> bool:
    """Sales last year are sales, and a stock level is stock; but a sales year is a year."""
    if says(head, known.PERIODS):
        return len(name) > 2 and says(name[:-1], known.AMOUNTS) and says(name[-2:-1], known.RELATIVE_TIMES)
    return head == ("level",) and says(name, known.LEVELS | {"reorder"})


def read_objects(profiler: Profiler) -> list[Object]:
    catalog = profiler.catalog
    links = defaultdict(list)
    unused = defaultdict(list)
    for link in catalog.links:
        if link.table in catalog.tables and link.parent in catalog.tables:
            profile = profiler.profiles.get(link.table)
            if profile and profile.read and profile.complete and not _has_values(link, profile):
                unused[link.table].append(f"No join to {link.parent}: {', '.join(link.columns)} is empty in every row.")
            else:
                links[link.table].append(link)
    names = Namespace()
    said = rows_of(catalog.tables)
    spelt = rows_of(catalog.tables, sure=True)
    rows = Counter(said.values())
    objects = {}
    for name, table in catalog.tables.items():
        if table.columns:
            row = said[name]
            choices = [_plain(table.label)]
            if rows[row] == 1:
                choices.append(title(spelt[name]))
            if name != table.name:
                choices.append(joined(title([table.schema]), title(spelt[name])))
            if rows[row] > 1 and any(map(str.isdigit, table.name)):
                choices.append(title(words(table.name, sure=True)))
            choices.append(title(spelt[name]))
            label = names.claim(*filter(None, map(_plain, choices)), _plain(table.name) or "Table")
            objects[name] = _object(label, row, name, table, profiler.profiles.get(name), links[name])
            objects[name].remarks += unused[name]
    for name, owner in objects.items():
        owner.joins = [DraftJoin(link, objects[link.parent], ()) for link in links[name] if link.parent in objects]
        for join in owner.joins:
            join.target.referred_to = True
            _match_types(owner, join)
    _find_events(list(objects.values()))
    _find_namesakes(objects, profiler)
    for owner in objects.values():
        _add_periods(owner)
    return list(objects.values())


def _has_values(link: CatalogLink, profile: Profile) -> bool:
    return all(profile.columns[name].filled for name in link.columns if name in profile.columns)


def _object(
    name: str, row: Words, code: str, table: CatalogTable, profile: Profile | None, links: list[CatalogLink]
) -> Object:
    names = column_words(table)
    spelt = column_words(table, sure=True)
    of_dates = is_calendar(table)
    labels = Namespace()
    key = primary_key(table)
    linked = {column for link in links for column in link.columns}
    fields = {}
    for column in table.columns:
        stats = profile.columns.get(column.name) if profile and profile.read else None
        said = tuple(column.label.lower().split()) if column.label else names[column.name]
        use = use_of(said, column, stats)
        if column.name in linked and column.type not in DATED:
            use = "link"
        elif column.name in key and use != "time":
            use = "key"
        elif is_secret(column.name) and column.type != "boolean" and len(table.columns) > 1:
            use = "secret"
        elif stats and not stats.filled:
            use = "none"
        elif column.type in NUMERIC and (row in _CLOCKS or (of_dates and row[-1:] == ("calendar",) and use != "flow")):
            use = "label"
        label = labels.claim(
            *filter(None, (_plain(column.label), title(spelt[column.name]))), _plain(column.name) or "Column"
        )
        fields[column.name] = DraftField(label, said, use, column, stats)
    rows = (profile and (profile.rows or profile.read)) or table.row_count or 0
    kept = kept_rows(table, linked, profile)
    return Object(
        name, row, table, rows, fields, key, _caption(row, fields, labels), name, code, kept, of_dates=of_dates
    )


def _match_types(owner: Object, join: DraftJoin) -> None:
    """Makes the two sides of an inferred link comparable."""
    if join.link.evidence != "inferred":
        return
    for near, far in zip(join.link.columns, join.link.parent_columns, strict=True):
        ours = owner.fields[near]
        theirs = join.target.fields[far]
        types = {ours.column.type, theirs.column.type}
        if not join.link.confirmed:
            # A text file cannot say what an empty column is. The key that it refers to can.
            ours.column = replace(ours.column, type=theirs.column.type)
            continue
        for each, found in ((owner, ours), (join.target, theirs)):
            if found.stats and found.stats.midnights:
                found.column = replace(found.column, type="date")
            elif "string" in types and types & NUMERIC and not found.as_number:
                name = each.free_name(f"{found.name} As Number")
                column = CatalogColumn(name, "", "float")
                read = "to_number({})" if found.column.type == "string" else "cast({}, 'double')"
                found.as_number = DraftField(name, (), "none", column, None, read.format(f"{{{found.name}}}"))
                each.fields[f"\0{name}"] = found.as_number


def _caption(row: Words, fields: dict[str, DraftField], labels: Namespace) -> DraftField | None:
    texts = {tuple(map(singular, f.words)): f for f in fields.values() if f.column.type == "string" and f.use != "none"}
    texts = {said: found for said, found in texts.items() if found.use != "link"}
    first = texts.get(("first", "name"))
    last = texts.get(("last", "name")) or texts.get(("surname",))
    for said in (("name",), (*row, "name"), (*row[-1:], "name"), ("full", "name"), ("display", "name")):
        if said in texts:
            return texts[said]
    if first and last:
        parts = f"coalesce({{{first.name}}}, ''), ' ', coalesce({{{last.name}}}, '')"
        name = labels.claim("Full Name")
        read = (first.column.name, last.column.name)
        column = CatalogColumn(name, "", "string")
        fields[f"\0{name}"] = DraftField(
            name, ("full", "name"), "label", column, last.stats, f"trim(concat({parts}))", read
        )
        return fields[f"\0{name}"]
    choices = [row, row[-1:], ("title",), (*row, "title"), ("company", "name"), ("label",), (*row, "description")]
    if not any(found.use == "flow" for found in fields.values()):
        distinct = (said for said, f in texts.items() if f.stats and f.stats.distinct > 0.9 * f.stats.filled)
        choices += [
            *(said for said in distinct if said[-1:] == ("name",) and not texts[said].sensitive),
            ("description",),
        ]
    return next((texts[said] for said in choices if said in texts), None)


def _find_events(objects: list[Object]) -> None:
    """A row with a name describes something. One without happens, if it has a time or belongs to a row that has."""
    for owner in objects:
        dated = owner.used_as("time") or any(join.target.is_calendar for join in owner.joins)
        dated = dated or any(_are_days(found.stats) for found in owner.used_as("label"))
        lasting = (
            owner.named
            or owner.is_calendar
            or says(owner.row[-1:], known.PEOPLE | known.PARTIES | known.CALENDARS | known.HISTORIES)
        )
        # One row for each product and vendor describes that pair, whatever dates it has.
        pair = owner.key and all(owner.fields[name].use == "link" for name in owner.key) and len(owner.key) > 1
        owner.event = bool(dated) and not lasting and not (pair and owner.used_as("time"))
    for owner in objects:
        if not owner.named and owner.used_as("flow", "rate", "number") and any(j.target.event for j in owner.joins):
            owner.event = True


def _add_periods(owner: Object) -> None:
    """An event that is dated 20240131 is in 202401 and 2024. As dates, one 20240231 would fail every query."""
    day = next(
        (f for f in owner.used_as("label", "key") if _are_days(f.stats) and says(f.words, known.CALENDARS)), None
    )
    if day and owner.event and not owner.used_as("time"):
        for period, size in (("month", 100), ("year", 10_000)):
            said = (*(word for word in day.words if word not in known.CALENDARS | known.MARKERS), period)
            name = owner.free_name(title(said))
            column = CatalogColumn(name, "", "int")
            owner.fields[f"\0{name}"] = DraftField(name, said, "label", column, None, f"floor({{{day.name}}} / {size})")


def _find_namesakes(objects: dict[str, Object], profiler: Profiler) -> None:
    composed = []
    for name, owner in objects.items():
        if owner.named and owner.key and owner.caption and (stats := owner.caption.stats):
            owner.own_name = None if owner.event else owner.caption
            thing = owner.fields[owner.kept.thing].stats if owner.kept.thing else None
            owner.namesakes = stats.distinct != (thing.distinct if thing else stats.filled)
            composed += [(name, owner.caption.parts)] * (owner.namesakes and bool(owner.caption.parts))
    for (name, _), repeated in zip(composed, profiler.repeats(composed, everywhere=False), strict=True):
        objects[name].namesakes = repeated
    for owner in objects.values():
        if owner.namesakes and len(owner.key) == 1 and not says(owner.row[-1:], known.PLACES):
            _tell_apart(owner)


def _tell_apart(owner: Object) -> None:
    """Two actors called Susan Davis must not become the one with most films. Their bare name stays a dimension."""
    key = owner.fields[owner.kept.thing or owner.key[0]]
    shared = owner.caption
    if shared and not key.sensitive and not shared.sensitive:
        name = owner.free_name(f"{shared.name} And Key")
        expression = f"concat(coalesce({{{shared.name}}}, ''), ' #', {{{key.name}}})"
        column = CatalogColumn(name, "", "string", comment=f"{shared.name} with {key.name}, since some share it.")
        owner.caption = owner.fields[f"\0{name}"] = DraftField(name, (), "label", column, key.stats, expression)
        owner.namesakes = False


def _plain(name: str | None) -> str:
    """Without the characters that a reference to it could not spell."""
    return " ".join(re.findall(r"[\w&%/()'-]+", name or ""))[:100].strip()
