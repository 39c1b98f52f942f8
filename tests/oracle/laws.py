"""What must hold between two of grainwise's own answers. None of this asks the evaluator for a number.

Each law takes a case and a way to ask, and yields (rows, rows that must be the same) wherever it applies.
"""

import copy
import random
import re
from collections import Counter
from itertools import combinations

import grainwise
from grainwise.planner.hints import RULES
from tests.oracle.compare import compiles, expected, same_rows, switched_off
from tests.oracle.evaluator import Refused
from tests.oracle.evaluator.values import World
from tests.oracle.questions import Case


def asker(warehouse):
    def ask(case, caller=None, off=()):
        """The result, or None if the query is refused. Any roll-ups of the model are built first."""
        db, model = warehouse.load(case.tables), grainwise.parse_model(case.model)
        model = model.as_caller(caller) if caller else model
        if "rollups" in case.model:
            db.build_rollups(model)
        try:
            with switched_off(off):
                return db.query(model, case.query)
        except grainwise.Error:
            if compiles(model, case.query, db.dialect):
                raise
            return None

    return ask


def remembering(ask):
    """Several laws start from the same question. This asks it once."""
    answers = {}

    def ask_once(case, caller=None, off=()):
        key = repr((case, caller, off))
        if key not in answers:
            answers[key] = ask(case, caller, off)
        return answers[key]

    return ask_once


def _changed(case, without=(), **keys):
    return case._replace(query={key: value for key, value in case.query.items() if key not in without} | keys)


def _records(result):
    return [dict(zip(result.columns, row, strict=True)) for row in result.rows]


def _assumes_a_route(*results):
    """The rest of a query may choose between two facts, and then says so."""
    return any(problem.code == "JOIN_PATH_ASSUMED" for result in results for problem in result.warnings)


def _values(case):
    """Each selected value in a query of its own, with the dimensions that need no `coalesce`, and the definitions under it."""
    select, world = case.query["select"], World(*case)
    kept = {key: case.query[key] for key in ("where", "define", "usePathNames", "asOf") if key in case.query}
    dimensions = [entry for entry in select.get("dimensions", ()) if isinstance(entry, str)]
    for value in select.get("measures", ()):
        query = {"select": {"dimensions": dimensions, "measures": [value]}, **kept}
        alone = Case(copy.deepcopy(case.model), case.tables, copy.deepcopy(query))
        names = World(*alone).names
        under = dict.fromkeys(
            [*world.under(value), *(v for tested in world.tested(value) for v in world.under(tested))]
        )
        yield alone, [names.metrics.get(name) or names.measures[name] for name in under]


def _by(case, dimensions, *filters):
    select = case.query["select"] | {"dimensions": dimensions}
    return _changed(case, select=select, where=[*case.query.get("where", ()), *filters])


def _is_whole(*results):
    """Whether each was answered, by one choice of routes, with every value split by every dimension."""
    answered = all(result is not None for result in results)
    return answered and not _assumes_a_route(*results) and all(c.kind != "flag" for r in results for c in r.columns)


def _make_additive(spec):
    """Keeps the kind of each metric, but makes it one whose parts should add up."""
    kind = spec.get("type", "measure" if "aggregation" in spec else "derived")
    for key in ("total", "grain", "filterContext", "defaultValue", "distinct", "percentile", "withinGroup", "having"):
        spec.pop(key, None)
    if kind == "measure":
        spec["aggregation"] = "count" if spec["aggregation"].startswith("count") else "sum"
    elif kind == "reaggregate":
        spec["aggregation"] = "sum"
        spec.pop("carryForward", None)
    elif kind == "cumulative" and spec.get("cumulativeType"):
        spec["cumulativeType"] = "sum"
    elif kind == "period_over_period" and spec["periodOverPeriod"]["comparison"] != "previousValue":
        spec["periodOverPeriod"]["comparison"] = "difference"
    elif kind in ("derived", "window"):
        inner = f"{{[{spec['measure']}]}}" if kind == "window" else re.search(r"\{.*?\}", spec["expression"])[0]
        spec.clear()
        spec["expression"] = f"{inner} * 2"


def parts_add_up(case, ask):
    rng = random.Random(repr(case.query))
    for alone, specs in _values(case):
        for spec in specs:
            _make_additive(spec)
        world, others = World(*alone), alone.query["select"]["dimensions"]
        homes = {leaf.home for leaf in world.leaves(alone.query["select"]["measures"][0])}

        def splits(name, world=world, homes=homes):
            # A required join drops rows, as the model asks.
            field = world.names.field(name)
            if field.column not in ("Word", "Num", "Id") or not all(world.reach.up(home, field) for home in homes):
                return False
            return not any(step.required for home in homes for step in world.reach.route(home, field))

        if not (names := [name for name in world.names.dimensions if name not in others and splits(name)]):
            continue
        whole, parts = ask(alone), ask(_by(alone, [*others, rng.choice(names)]))
        if _is_whole(whole, parts):
            sums = Counter()
            for *group, _, value in parts.rows:
                sums[tuple(group)] += float(value or 0)
            totals = [row for row in whole.rows if abs(row[-1] or 0) > 1e-6]
            yield totals, [(*group, total) for group, total in sums.items() if abs(total) > 1e-6]


def a_filter_is_a_slice(case, ask):
    """With the dimension still selected, and without it. Totals, lifted filters and windows are exempt."""
    rng = random.Random(repr(case.query))
    for alone, specs in _values(case):
        for spec in specs:
            for key in ("total", "grain", "filterContext"):
                spec.pop(key, None)
        dimensions, names = alone.query["select"]["dimensions"], World(*alone).names
        plain = [name for name in dimensions if ":" not in name]
        if not plain or any(spec.get("type") == "window" for spec in specs):
            continue
        if not _is_whole(grouped := ask(alone)) or not grouped.rows:
            continue
        at = dimensions.index(name := rng.choice(plain))
        member = rng.choice(grouped.rows)[at]
        rows = [row for row in grouped.rows if row[at] == member]
        picked = {"field": name, "op": "is_null"} if member is None else {"field": name, "op": "=", "value": member}
        if _is_whole(filtered := ask(_by(alone, dimensions, picked))):
            yield rows, filtered.rows
        # A window counts the periods that are selected, unless its own dimension says which.
        is_date = names.field(name).column in ("Day", "Year", "Weekday") or names.is_date(names.field(name))
        counts_periods = any(spec.get("type") == "cumulative" or "carryForward" in spec for spec in specs)
        if is_date and counts_periods and not _sets_period(specs, alone, names):
            continue
        if _is_whole(without := ask(_by(alone, [other for other in dimensions if other != name], picked))):
            yield [(*row[:at], *row[at + 1 :]) for row in rows], without.rows


def _sets_period(specs, case, names):
    dated = [spec["timeDimension"] for spec in specs if spec.get("type") == "cumulative"]
    is_regrained = any(":" in entry for entry in case.query["select"]["dimensions"])
    is_carried = any("carryForward" in spec for spec in specs)
    return (
        all(names.field(name).grain for name in dated)
        and not is_regrained
        and not is_carried
        and "asOf" not in case.query
    )


def every_column_obeys_every_filter(case, ask):
    """Under a filter that no row passes, no amount can matter. Or else the query is refused."""
    if "measures" not in case.query["select"]:
        return
    case = _changed(Case(copy.deepcopy(case.model), case.tables, copy.deepcopy(case.query)), ("allowPartialFilters",))
    names = World(*case).names
    for spec in names.measures.values():
        spec.pop("filterContext", None)
    word = random.Random(repr(case.query)).choice([name for name in names.dimensions if name.endswith("Word")])
    case = _changed(case, where=[*case.query.get("where", ()), {"field": word, "op": "=", "value": "no such word"}])
    tables = copy.deepcopy(case.tables)
    for columns, rows in tables.values():
        for row in rows:
            row[list(columns).index("amt")] = 1000
    yield from _alike(ask(case), ask(case._replace(tables=tables)))


def keys_that_matter(case, ask):
    """For each key that a query's definitions or the query itself has: whether the answer changes without it."""
    for alone, specs in _values(case):
        if (before := ask(alone)) is None:
            continue
        for spec in specs:
            kind = spec.get("type", "measure")
            for holder, prefix in ((spec, kind), (spec.get("periodOverPeriod", {}), "periodOverPeriod")):
                for key in [key for key in holder if key != "type"]:
                    value = holder.pop(key)
                    try:
                        after = ask(alone)
                    except grainwise.Error:
                        after = None
                    holder[key] = value
                    yield f"{prefix}.{key}", after is None or not same_rows(before.rows, after.rows)
    before = ask(case)
    for key in case.query.keys() - {"select"} if before is not None else ():
        after = ask(_changed(case, (key,)))
        yield f"query.{key}", after is None or after.rows != before.rows


def names_change_no_number(case, ask):
    """The new names are those that a rule about names would most likely go by."""
    rng = random.Random(repr(case.tables))
    objects = case.model["dataObjects"]
    names = dict(zip(objects, rng.sample(["Date", "Calendar", "dim_date", "Time", "Day", "Order"], 6), strict=False))
    codes = {spec["code"]: f"{names[name].lower()}_t" for name, spec in objects.items()}

    def renamed(node, key=None):
        if isinstance(node, dict):
            return {names.get(k, k) if key == "dataObjects" else k: renamed(v, k) for k, v in node.items()}
        if isinstance(node, list):
            return [renamed(item, key) for item in node]
        if key in ("dataObject", "joinTo", "via", "anchor", "source", "target"):
            return names[node]
        if key in ("expression", "field", "fields", "exclude", "keepOnly"):
            return re.sub(r"(?<!\w)[A-F](?=\]?\.)", lambda found: names[found[0]], node)
        return node

    model = renamed(case.model)
    for old, new in names.items():
        model["dataObjects"][new] |= {"code": codes[objects[old]["code"]], "countLabel": f"{old} Count"}
    tables = {codes[code]: data for code, data in case.tables.items()}
    yield from _alike(ask(case), ask(Case(model, tables, renamed(case.query))))


def the_plainest_plan_gives_the_same_rows(case, ask):
    yield from _alike(ask(case, off=RULES), ask(case, off=("row_counts",)))


def one_more_measure_changes_no_cell(case, ask):
    select, case = case.query["select"], _changed(case, ("limit", "offset"))
    if len(select.get("measures", ())) < 2:
        return
    more, fewer = ask(case), ask(_changed(case, select=select | {"measures": select["measures"][:1]}))
    if more is None or fewer is None or _assumes_a_route(more, fewer):
        return
    keys = [column for column in fewer.columns if column.kind in ("dimension", "flag")]
    others = [column for column in more.columns if column.kind == "flag" and column not in keys]
    groups = {tuple(record[key] for key in keys) for record in _records(fewer)}
    kept = [
        r for r in _records(more) if tuple(r[key] for key in keys) in groups and not any(r[flag] for flag in others)
    ]
    yield fewer.rows, [[record.get(column, 0) for column in fewer.columns] for record in kept]


def each_subtotal_is_its_own_query(case, ask):
    select, case = case.query["select"], _changed(case, ("limit", "offset", "orderBy", "keepGrouped"))
    if "dimensions" not in select or "measures" not in select:
        return
    case = _changed(case, grouping=case.query.get("grouping", "rollup"))
    if (
        (whole := ask(case)) is None
        or _assumes_a_route(whole)
        or any(p.code == "DIMENSION_NOT_APPLIED" for p in whole.warnings)
    ):
        return
    size, width = len(select["dimensions"]), len(select["measures"])
    for level in (level for n in range(size + 1) for level in combinations(range(size), n)):
        if case.query["grouping"] == "cube" or level == tuple(range(len(level))):
            own = ask(
                _changed(case, ("grouping",), select=select | {"dimensions": [select["dimensions"][n] for n in level]})
            )
            if own is not None and len(own.columns) == len(level) + width and not _assumes_a_route(own):
                rows = [row for row in whole.rows if list(row[-size:]) == [n not in level for n in range(size)]]
                yield own.rows, [[*(row[n] for n in level), *row[size:-size]] for row in rows]


def the_order_of_definitions_does_not_matter(case, ask):
    rng = random.Random(0)

    def shuffled(node, key=None):
        if isinstance(node, dict):
            return {name: shuffled(node[name], name) for name in rng.sample(list(node), len(node))}
        if key in ("joins", "filters", "where", "having"):
            return [shuffled(item) for item in rng.sample(node, len(node))]
        return node

    yield from _alike(ask(case), ask(Case(shuffled(case.model), case.tables, shuffled(case.query))))


def _alike(one, other):
    assert (one is None) == (other is None), "only one of the two is refused"
    if one is not None:
        yield one.rows, other.rows


def no_rule_of_the_optimiser_changes_a_row(case, ask):
    """Against the plan with every rule off: all on, all on without row counts, and each alone off."""
    plain, statements = ask(case, off=RULES), set()
    for off in [(), *(("row_counts", rule) for rule in RULES)] if plain is not None else ():
        if (result := ask(case, off=off)).sql not in (plain.sql, *statements):
            statements.add(result.sql)
            yield plain.rows, result.rows


def the_optimiser_changes_no_row_of_a_part(case, ask):
    """One value by one or two dimensions. In a large query, a median or too many groups keep most rules from firing."""
    select = case.query["select"]
    names = [name for name in select.get("dimensions", ()) if isinstance(name, str)]
    for dimensions in (*combinations(names, 1), *combinations(names, 2)):
        for value in select.get("measures", ()):
            kept = {key: case.query[key] for key in ("where", "define", "usePathNames") if key in case.query}
            part = case._replace(query={"select": {"dimensions": list(dimensions), "measures": [value]}, **kept})
            if (plain := ask(part, off=RULES)) is not None:
                yield plain.rows, ask(part, off=("row_counts",)).rows


def a_stored_rollup_changes_no_row(case, ask):
    """The roll-ups are on some of the query's fields and perhaps another, so that many nearly fit."""
    if "define" in case.query or (direct := ask(case)) is None:
        return
    world, rng, select = World(*case), random.Random(repr(case.query)), case.query["select"]
    names = world.names
    used = [name for name in names.dimensions if re.search(rf"'{name}[':]", repr(case.query))]
    by_home, rollups = {}, {}
    for name in (value for selected in select.get("measures", ()) for value in world.under(selected)):
        if name in names.measures:
            by_home.setdefault(world.measure(name).home, {})[name] = None
    for home, measures in by_home.items():
        above = [name for name in names.dimensions if world.reach.up(home, names.field(name))]
        chosen = {name for name in above if rng.random() < (0.9 if name in used else 0.1)}
        entries = [
            f"{name}:{rng.choice(['day', 'month'])}" if names.is_date(names.field(name)) else name
            for name in sorted(chosen)
        ]
        rollups[f"of_{home.lower()}"] = {"dimensions": entries, "measures": list(measures), "maxAge": "1h"}
    try:
        grainwise.parse_model(case.model | {"rollups": rollups})
    except grainwise.Error:
        return
    stored = ask(case._replace(model=case.model | {"rollups": rollups}))
    if stored.compiled.rollups:
        yield direct.rows, stored.rows


def _tenancy(case):
    """A model with a row policy, a caller, and for each table which of its rows that caller may see."""
    objects, rng = case.model["dataObjects"], random.Random(repr(case.tables))
    owner = rng.choice([join["joinTo"] for spec in objects.values() for join in spec["joins"]] or list(objects))
    words, seen = ["ash", rng.choice(["birch", "cedar"])], {}
    rows = {
        name: [dict(zip(case.tables[spec["code"]].columns, row, strict=True)) for row in case.tables[spec["code"]].rows]
        for name, spec in objects.items()
    }

    def key(name, row, columns):
        return tuple(row[objects[name]["columns"][column]["code"]] for column in columns)

    def follow(name, ours, other, theirs):
        """Keep the rows of `name` that meet a visible row of `other`."""
        deciding[name] = deciding.get(name, set()) | {other} | deciding[other]
        keys = {key(other, row, theirs) for row, ok in zip(rows[other], seen[other], strict=True) if ok}
        before = zip(rows[name], seen.get(name, [True] * len(rows[name])), strict=True)
        seen[name] = [ok and key(name, row, ours) in keys and None not in key(name, row, ours) for row, ok in before]

    seen[owner], deciding = [row["word"] in words for row in rows[owner]], {owner: set()}
    joins = [(name, join) for name, spec in objects.items() for join in spec["joins"] if not join.get("secondary")]
    for _ in range(len(objects) + 1):
        for name, join in joins:  # Parents come first.
            if join["joinTo"] in seen and join["joinType"] != "many-to-many" and name not in deciding[join["joinTo"]]:
                follow(name, join["columnsFrom"], join["joinTo"], join["columnsTo"])
        for name, join in joins:
            if join["joinType"] == "one-to-one" and name in seen and join["joinTo"] not in seen:
                follow(join["joinTo"], join["columnsTo"], name, join["columnsFrom"])
                break
    policy = {"access": {"rows": [{"dataObject": owner, "column": "Word", "attribute": "tenant"}]}}
    return (
        case._replace(model=case.model | policy),
        {"tenant": words},
        {objects[name]["code"]: oks for name, oks in seen.items()},
    )


def a_restricted_caller_sees_a_database_of_their_own_rows(case, ask):
    guarded, caller, seen = _tenancy(case)
    tables = dict(case.tables)
    for name, oks in seen.items():
        tables[name] = tables[name]._replace(rows=[row for row, ok in zip(tables[name].rows, oks, strict=True) if ok])
    yield from _alike(ask(guarded, caller), ask(case._replace(tables=tables)))


def another_tenant_changes_nothing(case, ask):
    guarded, caller, seen = _tenancy(case)
    tables = copy.deepcopy(case.tables)
    for name, oks in seen.items():
        columns, rows = tables[name]
        for row in (row for row, ok in zip(rows, oks, strict=True) if not ok):
            for n, column in enumerate(columns):
                if column in ("num", "amt"):
                    row[n] = 1000
                elif column == "dated" and row[n]:
                    row[n] = row[n].replace(year=2022 + n % 2 * 4, day=1)
    yield from _alike(ask(guarded, caller), ask(guarded._replace(tables=tables), caller))


QUICK_LAWS = [
    parts_add_up,
    a_filter_is_a_slice,
    every_column_obeys_every_filter,
    names_change_no_number,
    the_plainest_plan_gives_the_same_rows,
    one_more_measure_changes_no_cell,
]
"""Those that the long run checks on every case."""
LAWS = [
    *QUICK_LAWS,
    each_subtotal_is_its_own_query,
    the_order_of_definitions_does_not_matter,
    no_rule_of_the_optimiser_changes_a_row,
    the_optimiser_changes_no_row_of_a_part,
    a_stored_rollup_changes_no_row,
    a_restricted_caller_sees_a_database_of_their_own_rows,
    another_tenant_changes_nothing,
]


def breaks(law, case, ask):
    """Whether the law applied to any rows, and whether it failed by more than float noise."""
    try:
        pairs = list(law(case, ask))
    except Refused:
        return False, False
    differs = not all(same_rows(ours, theirs) for ours, theirs in pairs)
    return any(ours for ours, _ in pairs), differs and not getattr(expected(case), "close_call", False)
