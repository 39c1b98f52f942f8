"""Chooses how each number is aggregated. It sums only what adds up, and a level is never summed over time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

from grainwise.discovery.drafting.additivity import aggregations, is_tally
from grainwise.discovery.drafting.dates import main_time
from grainwise.discovery.drafting.joins import above
from grainwise.discovery.drafting.object_sql import number_rows
from grainwise.discovery.drafting.objects import (
    DraftField,
    Entry,
    Namespace,
    Object,
    is_line_total,
    is_unit_price,
    joined,
    prefixed,
)
from grainwise.discovery.drafting.split_by import Split, Splits
from grainwise.discovery.profile import Profiler
from grainwise.names import vocabulary as known
from grainwise.names.words import is_marked, says, singular, stem
from grainwise.sql.nodes import DATED


def draft_measures(objects: list[Object], dimensions: list[Entry], names: Namespace, profiler: Profiler) -> list[Entry]:
    """Measures, and metrics, whose `spec` has no aggregation of columns."""
    originals = [owner for owner in objects if not owner.copy]
    shared = Counter(found.name for owner in originals for found in owner.used_as("flow", "level", "rate", "number"))
    shared.update({"Revenue": sum(bool(_priced(owner) or _sale_price(owner)) for owner in originals)})
    splits = Splits(objects, profiler)
    drafters = (_Measures(owner, shared, dimensions, names, profiler, splits) for owner in originals)
    return [entry for drafter in drafters for entry in drafter.entries()]


class _Measures:
    def __init__(
        self,
        owner: Object,
        shared: Counter[str],
        dimensions: list[Entry],
        names: Namespace,
        profiler: Profiler,
        splits: Splits,
    ) -> None:
        self.splits = splits
        self.profiler = profiler
        self.dates: tuple[str, str] | None = None
        self.owner = owner
        self.shared = shared
        self.dimensions = dimensions
        self.names = names
        self.time = _time(owner)
        # One row for each thing and day holds either what moved that day, or what was there.
        self.periodic = self.time is not None and self.time.column.name in owner.key
        self.periodic |= any(found.use == "key" and says(found.words, known.PERIODS) for found in owner.fields.values())
        if self.periodic and _is_ledger(owner):
            self.periodic = False
        self.snapshot = says(owner.row, known.SNAPSHOTS) and not says(owner.row, known.MOVEMENTS)
        # A customer's balance is the present one, whatever dates the customer has. So is one for each product and bin.
        linked = owner.key and all(owner.fields[name].use == "link" for name in owner.key)
        thing = len(owner.key) == 1 and (owner.named or owner.referred_to) and not self.snapshot
        dates = (f for f in owner.fields.values() if f.column.type in DATED and (f.use == "time" or not owner.key))
        timed = self.time or any(dates) or any(says(f.words[-1:], known.PERIODS) for f in owner.used_as("label"))
        self.over_time = self.periodic or (bool(timed) and not linked and not thing)

    def entries(self) -> Iterator[Entry]:
        owner = self.owner
        priced = None if self.snapshot else _priced(owner)
        if priced:
            yield from self._revenue(*priced)
        if owner.document:
            document, noun = owner.document
            name = self.names.claim(*(f"{n} Count" for n in (noun, document.name)))
            spec = {"aggregation": "count_distinct", "columns": [self.owner.column_of(document)]}
            yield Entry(name, owner, spec, document, f"The rows with one {document.name} are the lines of one {noun}.")
        if price := _sale_price(owner):
            yield self._sold(price)
        unknown = []
        for found in owner.used_as("flow", "level", "rate", "number"):
            if priced == (None, found):
                continue
            entries = list(self._aggregated(found, priced is not None and found is _discount(owner)))
            if not entries:
                unknown.append(found.name)
            yield from entries
        if unknown:
            owner.remarks.append(f"No measure, as nothing shows how it adds up: {', '.join(unknown)}.")

    def _aggregated(self, found: DraftField, discount: bool) -> Iterator[Entry]:
        owner, use = self.owner, found.use
        moves = says(found.words, known.MOVEMENTS)
        if use == "rate" or (discount and _discount_scale(found)):
            yield self._entry(found, "avg")
        elif use == "number" and not (found.once_per or aggregations(owner, found) or _may_be_level(found)):
            if self.snapshot and self.over_time:
                yield from self._closing(found, f"{found.name} may be a level, so it is not summed over time.")
        elif found.once_per:
            yield from self._once(found, found.once_per)
        elif self.over_time and not moves and (use == "level" or self.snapshot):
            yield from self._closing(found, f"{found.name} is a level, so it is not summed over time.")
        elif self.periodic and _may_be_level(found):
            yield from self._closing(found, f"{found.name} may be a level, so it is not summed over time.")
        elif use in ("flow", "level"):
            yield self._entry(found, "sum")
        else:
            for aggregation in aggregations(owner, found):
                guessed = aggregation == "sum" and not says(found.words, known.AMOUNTS)
                guess = f"{owner.table.name}.{found.column.name} adds up." if guessed else ""
                yield self._entry(found, aggregation, guess)

    def _entry(self, found: DraftField, aggregation: str, guess: str = "") -> Entry:
        prefix = "Average" if aggregation == "avg" else ""
        spec = {"aggregation": aggregation, "columns": [self.owner.column_of(found)]}
        spec |= {"description": found.column.comment, "synonyms": list(found.column.synonyms)}  # type: ignore[dict-item]
        name = self._name(prefix, found)
        if found.same_per and aggregation == "sum":
            guess = f"{name} counts on every row, though the rows of one {found.same_per.name} have the same."
        return Entry(name, self.owner, spec | self._split(found), found, guess)

    def _name(self, prefix: str, found: DraftField) -> str:
        said = {singular(word) for word in found.words}
        plain = self.shared[found.name] == 1 and not said <= known.VAGUE and (self.owner.event or len(said) > 1)
        full = found.name if said >= set(self.owner.row) else joined(self.owner.name, found.name)
        last = prefixed(self.owner.name, found.name, f"{full} Value" if prefix else f"Total {full}")
        choices = [found.name, full, last] if plain else [full, last]
        return self.names.claim(*(name if name.startswith(prefix) else f"{prefix} {name}" for name in choices))

    def _ref(self, found: DraftField) -> str:
        return f"{{[{self.owner.name}].[{found.name}]}}"

    def _split(self, found: DraftField) -> dict[str, Any]:
        return {"splitBy": [self._split_name(split) for split in self.splits.of(self.owner, found)]}

    def _split_name(self, split: Split) -> str:
        """The dimension that people would ask by: a currency's code or name, rather than the link to it."""
        for join in split.owner.primary_joins:
            if join.link.columns == (split.field.column.name,):
                key = join.target.fields[join.link.parent_columns[0]]
                shown = key if key.column.type == "string" else join.target.caption or key
                return self._per(shown, join.target)
        return self._per(split.field, split.owner)

    def _sold(self, price: DraftField) -> Entry:
        choices = [joined(self.owner.name, "Revenue")]
        name = self.names.claim(*(["Revenue", *choices] if self.shared["Revenue"] == 1 else choices))
        spec = {"aggregation": "sum", "columns": [self.owner.column_of(price)], "synonyms": ["sales", "turnover"]}
        guess = f"{name} adds up {price.name}: each row sells one thing at that price."
        return Entry(name, self.owner, spec | self._split(price), price, guess)

    def _revenue(self, quantity: DraftField | None, price: DraftField) -> Iterator[Entry]:
        owner = self.owner
        discount = _discount(self.owner)
        events = [join.target for join in owner.joins if join.target.event]
        heads = [head for head in events if owner.row[:-1] == head.row]
        sold = _sells(owner) and "cost" not in price.words
        noun = "Revenue" if sold else "Amount"
        subject = [noun] * (sold and self.shared["Revenue"] == 1) + [joined(o.name, noun) for o in (*heads, owner)]
        gross = " * ".join(self._ref(found) for found in (quantity, price) if found)
        said = " times ".join(found.name for found in (quantity, price) if found)
        name = self.names.claim(*(f"Gross {choice}" for choice in subject))
        spec: dict[str, Any] = {
            "aggregation": "sum",
            "expression": gross,
            "description": f"{said}, before any discount.",
        }
        synonyms = ["sales", "turnover"] if sold and not discount else []
        yield Entry(name, owner, spec | {"synonyms": synonyms} | self._split(price), price, f"{name} is {said}.")
        if discount:
            off = f"coalesce({self._ref(discount)}, 0)"
            scale = _discount_scale(discount)
            net, kind = {
                0: (f"{gross} - {off}", "an amount off the line"),
                1: (f"{gross} * (1 - {off})", "a fraction"),
                100: (f"{gross} * (1 - {off} * 0.01)", "a percentage"),
            }[scale]
            name = self.names.claim(*(f"Net {choice}" for choice in subject))
            spec = {"aggregation": "sum", "expression": net, "description": f"{said}, less {discount.name}."}
            guess = f"{name} is {said}, less {discount.name} read as {kind}."
            spec |= self._split(price)
            yield Entry(name, owner, spec | {"synonyms": ["sales", "turnover"] if sold else []}, price, guess)

    def _once(self, found: DraftField, whole: DraftField) -> Iterator[Entry]:
        """No measure is left that would count it on every row."""
        name = self._name("", found)
        single = self._name("Largest", found)
        largest = {"aggregation": "max", "columns": [self.owner.column_of(found)], "hidden": True}
        yield Entry(single, self.owner, largest | self._split(found), found)
        spec = {"type": "reaggregate", "measure": single, "per": [self._per(whole)], "aggregation": "sum"}
        meaning = f"{name} counts once for each {whole.name}, whose rows repeat it."
        yield Entry(name, self.owner, spec | {"description": meaning}, found, meaning)

    def _closing(self, found: DraftField, guess: str) -> Iterator[Entry]:
        """Each thing's closing value, summed over the things. No measure is left that could be summed over time."""
        owner = self.owner
        yield self._entry(found, "avg", guess)
        if self.time and not (self.periodic or self.snapshot):
            yield from self._last_row(found, self.time)
            return
        keyed = [owner.fields[name] for name in owner.key] if self.periodic else owner.used_as("link", "label")
        # A key that is found while there is one warehouse lacks that column.
        things = [thing for thing in dict.fromkeys([*keyed, *owner.used_as("link")]) if thing is not self.time]
        if not self.time or any(says(t.words, known.PERIODS) for t in things):
            return
        each = " and ".join(thing.name for thing in things)
        latest = {"aggregation": "last", "columns": [self.owner.column_of(found)]}
        spec: dict[str, Any] = (
            latest | {"withinGroup": {"column": self.owner.column_of(self.time)}} | self._split(found)
        )
        if not things:
            yield Entry(self._name("Closing", found), owner, spec | {"description": "The latest value."}, found, guess)
            return
        name = self._name("Closing", found)
        single = self._name("Latest Single", found)
        hint = f"The value of one row, the latest. To add up over {each}, use {name}."
        yield Entry(single, owner, spec | {"description": hint}, found)
        meaning = f"The latest {found.name} of each {each} within the period, added up."
        if self.dates or self.profiler.unbroken(
            owner.code, tuple(t.column.name for t in things), self.time.column.name
        ):
            # Each date lists all that there is, so what it lacks has gone: a cancelled subscription, a sold-out item.
            own, closing = self.dates or (yield from self._dates(self.time))
            kept = {"type": "derived", "expression": f"CASE WHEN {{[{own}]}} = {{[{closing}]}} THEN {{[{single}]}} END"}
            single = self._name("Closing Single", found)
            yield Entry(single, owner, kept | {"description": hint}, found)
            meaning = f"{found.name} on the last date of the period, added up. What has no row then counts as gone."
        spec = {"type": "reaggregate", "measure": single, "per": list(map(self._per, things)), "aggregation": "sum"}
        yield Entry(name, owner, spec | {"description": meaning}, found, f"{guess} {name}: {meaning}")

    def _last_row(self, found: DraftField, time: DraftField) -> Iterator[Entry]:
        """A ledger has several rows a day, each with the balance after it."""
        owner = self.owner
        holders = _holders(owner)
        if holders is None or not says(found.words, frozenset({"balance"})):
            return
        serial = [f for f in owner.used_as("key") if len(owner.key) == 1 and f.stats and f.stats.whole]
        if time.stats and time.stats.distinct == time.stats.filled and time.column.type != "date":
            order = time
        elif serial:
            order = serial[0]
        elif numbered := number_rows(owner, time, self.profiler):
            order = numbered
        else:
            return
        spec = {
            "aggregation": "last",
            "columns": [self.owner.column_of(found)],
            "withinGroup": {"column": self.owner.column_of(order)},
        }
        spec |= self._split(found)
        name = self._name("Closing", found)
        if not holders:
            meaning = f"{name} is that of the last row in the period. All rows are of one account."
            yield Entry(name, owner, spec | {"description": meaning}, found, meaning)
            return
        each = " and ".join(holder.name for holder in holders)
        single = self._name("Latest Single", found)
        yield Entry(single, owner, spec | {"hidden": True}, found)
        meaning = f"{name} adds up the last row of each {each}, up to the end of the period."
        metric = {"type": "reaggregate", "measure": single, "per": list(map(self._per, holders)), "aggregation": "sum"}
        yield Entry(
            name,
            owner,
            metric | {"population": "dimension", "carryForward": True, "description": meaning},
            found,
            meaning,
        )

    def _dates(self, time: DraftField) -> Generator[Entry, None, tuple[str, str]]:
        """Measures for the last date of a group's own rows, and for that of all rows in its period."""
        owner = self.owner
        calendars = [
            each for join in owner.primary_joins if time.column.name in join.link.columns for each in above(join.target)
        ]
        fields = [
            (owner, f)
            for f in owner.fields.values()
            if f is time or (says(f.words, known.PERIODS) and f.use == "label")
        ]
        fields += [(calendar, found) for calendar in calendars for found in calendar.fields.values()]
        columns = {(each.name, found.name) for each, found in fields}
        periods = [d.name for d in self.dimensions if (d.spec["dataObject"], d.spec["column"]) in columns]
        own, closing = self.dates = (
            self.names.claim(f"{owner.name} Latest Date"),
            self.names.claim(f"{owner.name} Closing Date"),
        )
        spec = {"aggregation": "max", "columns": [self.owner.column_of(time)]}
        yield Entry(own, owner, spec, time)
        filters = [*periods, *(f"{each}.{name}" for each, name in sorted(columns))]
        lifted = {"grain": {"mode": "FIXED", "keepOnly": periods}, "filterContext": {"keepOnly": filters}}
        yield Entry(closing, owner, spec | lifted | {"description": "The last date of the period with any row."}, time)
        return own, closing

    def _per(self, thing: DraftField, owner: Object | None = None) -> str:
        """The dimension on a column of the table itself, or of `owner`. It is added if there is none."""
        owner = owner or self.owner
        for entry in self.dimensions:
            if entry.field is thing and entry.spec["dataObject"] == owner.name and "via" not in entry.spec:
                return entry.name
        name = self.names.claim(joined(owner.name, thing.name))
        spec = {**owner.column_of(thing), "resultType": thing.column.type}
        self.dimensions.append(Entry(name, owner, spec, thing))
        return name


def _may_be_level(found: DraftField) -> bool:
    """Each month's customers are much the same people, and each day's storage much the same bytes."""
    people = known.PARTIES | known.PEOPLE | {"visitor", "subscriber"}
    counted = [word for word in found.words if word not in ("count", "number", "of", "total", "active")]
    if len(counted) == 1 and says(counted, people) and found.stats and found.stats.whole:
        return found.words[-1] != "total"
    held = says(found.words, known.HELD) and "cost" not in found.words
    lasting = is_tally(found) and says(found.words, known.LASTING)
    return held or lasting


def _time(owner: Object) -> DraftField | None:
    """What orders its rows in time: a date of its own, or the key of a day in a calendar."""
    days = (join for join in owner.primary_joins if join.target.is_calendar)
    numbered = (f for f in owner.used_as("key", "label") if says(f.words, known.CALENDARS) and f.column.type == "int")
    return main_time(owner) or next((owner.fields[join.link.columns[0]] for join in days), None) or next(numbered, None)


def _priced(owner: Object) -> tuple[DraftField | None, DraftField] | None:
    """A quantity and its unit price; or no quantity and the price of the whole line."""
    flows = owner.used_as("flow")
    lines = len(owner.row) > 1 and "line" in owner.row[-2:] and not owner.named
    if not (owner.event or lines or says(owner.row, known.SELLING)):
        return None
    prices = [found for found in owner.used_as("rate") if is_unit_price(found.words)]
    prices = [found for found in prices if not says(found.words, known.RATES - known.PRICES - {"per"} | known.SHARES)]
    quantities = [
        found for found in flows if says(found.words, known.QUANTITIES) and not says(found.words, known.LOSSES)
    ]
    if quantities and prices:
        # The price paid, unless there is a discount beside it: that has already come off the list price.
        listed = _discount(owner) is not None
        return quantities[0], max(prices, key=lambda f: ("cost" not in f.words, says(f.words, known.LISTED) == listed))
    totals = [f for f in flows if is_line_total(f.words) and says(f.words, known.PRICES) and "extended" in f.words]
    return (None, totals[0]) if totals and _discount(owner) else None


def _sells(owner: Object) -> bool:
    """Whether its own name, or that of an event which it belongs to, says selling, and none says buying."""
    events = (join.target for join in owner.joins if join.target.event)
    said = [word for each in (owner, *events) for word in each.row]
    return says(said, known.SELLING) and not says(said, known.BUYING)


def _sale_price(owner: Object) -> DraftField | None:
    """The price of a sale of one thing, such as a ticket, where no other column says what was paid."""
    if not owner.event or not _sells(owner) or "price" in owner.row:
        return None
    if any(says(f.words, known.QUANTITIES | known.MONEY) for f in owner.used_as("flow")):
        return None
    if any(map(is_tally, owner.used_as("number"))):
        return None
    prices = (f for f in owner.used_as("rate") if says(f.words[-1:], known.PRICES))
    return next(
        (f for f in prices if not says(f.words[:-1], known.RATES | known.LISTED | known.BUYING | {"cost"})), None
    )


def _is_ledger(owner: Object) -> bool:
    """Whether rows are bookings with the balance after each. That date and text are unique makes them no snapshot."""
    booked = any(says(found.words, known.BOOKED) for found in owner.used_as("flow"))
    balanced = any("balance" in found.words for found in owner.used_as("level"))
    keyed = [found for found in map(owner.fields.__getitem__, owner.key) if found.use == "key"]
    things = all(is_marked(f.words) or says(f.words, known.HOLDERS | known.PERIODS) for f in keyed)
    return booked and balanced and not things


def _holders(owner: Object) -> list[DraftField] | None:
    """The columns that say whose balance a row holds: none if all are of one account, and None if that is unclear."""
    columns = [f for f in owner.used_as("link", "label", "secret") if f.column.type not in DATED]
    columns = [f for f in columns if not f.stats or f.stats.distinct > 1]
    named = [f for f in columns if stem(f.words) and set(stem(f.words)) <= known.HOLDERS | {"bank", "name"}]
    named = [f for f in named if says(f.words, known.HOLDERS)]
    if named:
        return [f for f in named if f.use != "secret"][:1] or None
    # A reference is new on every row, but whose rows they are is not.
    repeating = [f for f in columns if not f.stats or 2 * f.stats.distinct <= f.stats.filled]
    others = [
        f for f in repeating if f.use == "link" or is_marked(f.words) or says(f.words, known.PARTIES | known.HOLDERS)
    ]
    if len(others) == 1 and says(others[0].words, known.PARTIES | known.PEOPLE):
        return others
    return None if others else []


def _discount(owner: Object) -> DraftField | None:
    found = [found for found in owner.used_as("flow", "rate", "number") if says(found.words, known.DISCOUNTS)]
    return found[0] if found else None


def _discount_scale(discount: DraftField) -> int:
    """1 for a fraction, 100 for a percentage, and 0 for an amount."""
    stats = discount.stats
    if says(discount.words, known.WHOLES | {"amount", "value"}) or (stats and (stats.high > 100 or stats.low < 0)):
        return 0
    if stats is None or stats.high <= 1:
        return 100 if says(discount.words, frozenset({"percent"})) and (stats is None or stats.whole) else 1
    return 100 if says(discount.words, known.RATES) or (stats.whole and stats.distinct <= 25) else 0
