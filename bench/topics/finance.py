"""As-of joins, MRR and a funnel against the best SQL by hand. Scale 1 is a million facts, then ten million."""

from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

import grainwise
from bench import setup
from bench.measuring import Race, median_ms
from bench.topics.postgres import SESSION
from tests.support.servers import start_postgres

FACTS_PER_ACCOUNT = 100
TABLES = """
CREATE TABLE facts AS SELECT account, kind, currency, day,
  CASE WHEN mixed % 5 > 0 THEN day + CAST(mixed % 200 AS INT) END AS ends, CAST(mixed % 97 AS INT) AS amount
FROM (SELECT CAST(n % {accounts} AS INT) AS account, CAST(mixed % 11 AS INT) AS kind, 'C' || mixed % 13 AS currency,
        DATE '2023-01-01' + CAST(mixed % 727 AS INT) AS day, mixed
      FROM (SELECT n, (n * 2654435761 + n / 7 % 1000 * 40503 + n % 1009 * n % 65521) % 1000000007 AS mixed
            FROM generate_series(CAST(1 AS BIGINT), {facts}) AS series(n)) AS numbered) AS spread;
CREATE TABLE rates AS SELECT 'C' || c AS currency, DATE '2023-01-01' + CAST(d AS INT) AS day,
  CAST(1 + c + d % 8 / 8.0 AS FLOAT8) AS usd
FROM generate_series(0, 12) AS a(c), generate_series(0, 730) AS b(d) WHERE d % 7 < 5;
CREATE TABLE plans AS SELECT CAST(a AS INT) AS account, 'Plan ' || (a + v) % 4 AS name,
  DATE '2023-01-01' + CAST(v * 250 AS INT) AS valid_from,
  CASE WHEN v < 2 THEN DATE '2023-01-01' + CAST(v * 250 + 250 AS INT) END AS valid_to
FROM generate_series(0, {accounts}) AS x(a), generate_series(0, 2) AS y(v)
"""
PERIODS = "(SELECT *, lead(day) OVER (PARTITION BY currency ORDER BY day) AS ends FROM rates)"
MONTHS = """(SELECT CAST(m AS DATE) AS m
  FROM generate_series(DATE '2023-01-01', DATE '2025-07-01', INTERVAL '1 month') AS t(m))"""
MONTH = "CAST(date_trunc('month', CAST({} AS TIMESTAMP)) AS DATE)".format
CHANGES = f"""(SELECT account, m, sum(amount) AS amount, sum(n) AS n FROM (
  SELECT account, {MONTH("day")} AS m, amount, 1 AS n FROM facts UNION ALL
  SELECT account, {MONTH("ends")}, -amount, -1 FROM facts WHERE ends IS NOT NULL) c GROUP BY 1, 2)"""
NUMBER = "CAST(extract(year FROM m) * 12 + extract(month FROM m) AS INT)"
CONVERTED = [
    """SELECT day, count(*) AS n FROM facts v WHERE kind = 0 AND EXISTS (SELECT 1 FROM facts o
    WHERE o.kind = 1 AND o.account = v.account AND o.day BETWEEN v.day AND v.day + 7) GROUP BY 1""",
    """SELECT day, count(*) AS n FROM (SELECT day, kind, min(CASE WHEN kind = 1 THEN day END)
      OVER (PARTITION BY account ORDER BY day DESC, kind DESC ROWS UNBOUNDED PRECEDING) AS ordered
      FROM facts WHERE kind IN (0, 1)) e WHERE kind = 0 AND ordered <= day + 7 GROUP BY 1""",
]
BY_MONTH = f"SELECT {MONTH('day')}, sum(n) FROM ({{}}) days GROUP BY 1".format
FUNNEL = {"dimensions": ["Day:month"], "measures": ["Converted"]}
QUESTIONS = {
    "as of: a history": (
        {"dimensions": ["Plan"], "measures": ["Amount"]},
        """SELECT name, sum(amount) FROM facts f LEFT JOIN plans p ON p.account = f.account AND f.day >= valid_from
        AND (valid_to IS NULL OR f.day < valid_to) GROUP BY 1""",
    ),
    "as of: daily rates": (
        {"dimensions": ["Currency"], "measures": ["Dollars"]},
        f"""SELECT f.currency, sum(amount * usd)
        FROM (SELECT currency, day, sum(amount) AS amount FROM facts GROUP BY 1, 2) f
        LEFT JOIN {PERIODS} r ON r.currency = f.currency AND f.day >= r.day
        AND (r.ends IS NULL OR f.day < r.ends) GROUP BY 1""",
    ),
    "MRR by account and month": (
        {"dimensions": ["Account", "Day:month"], "measures": ["MRR"]},
        f"""SELECT account, m, sum(amount) FROM facts JOIN {MONTHS} months ON day < m + INTERVAL '1 month'
        AND (ends IS NULL OR ends >= m + INTERVAL '1 month') GROUP BY 1, 2""",
        f"""WITH changes AS {CHANGES}
        SELECT account, m, mrr FROM (SELECT account, m, sum(amount) OVER w AS mrr, sum(n) OVER w AS n
          FROM (SELECT DISTINCT account FROM changes) a CROSS JOIN {MONTHS} months LEFT JOIN changes USING (account, m)
          WINDOW w AS (PARTITION BY account ORDER BY m ROWS UNBOUNDED PRECEDING)) x WHERE n > 0""",
        f"""SELECT account, CAST(m + i * INTERVAL '1 month' AS DATE), mrr
        FROM (SELECT account, m, sum(amount) OVER w AS mrr, sum(n) OVER w AS n,
            lead(k, 1, 2025 * 12 + 8) OVER w - k AS months FROM (SELECT *, {NUMBER} AS k FROM {CHANGES} c) changes
          WINDOW w AS (PARTITION BY account ORDER BY m ROWS UNBOUNDED PRECEDING)) x
        CROSS JOIN generate_series(0, months - 1) AS steps(i) WHERE n > 0""",
    ),
    # These do less than ours, which also lists a month of visits in which none converted. The facts have no such month.
    "a funnel": (FUNNEL, *map(BY_MONTH, CONVERTED)),
}
LONG_MS = 12_000
"""Where a statement takes longer, each is timed once."""


def run(args):
    """Returns whether the two sides disagree on any rows."""
    most = int(float(args.scale) * 10_000_000)
    setup.WORK.mkdir(exist_ok=True)
    wrong = False
    for engine, loaded in (("DuckDB", in_duckdb), ("PostgreSQL", in_postgres)):
        by_hand = {name: statements for name, (_, *statements) in QUESTIONS.items()}
        times = []
        for facts in (most // 10, most):
            print(f"\n{facts:,} facts:", end="")
            with loaded(TABLES.format(facts=facts, accounts=facts // FACTS_PER_ACCOUNT)) as (connection, ours):
                spent, differ = race(f"Finance, {engine}", connection, ours, by_hand, args.runs)
            times.append(spent)
            wrong |= differ
        print(f"\nTime for ten times the facts, {engine}\n{'':32}{'by hand':>10}{'ours':>10}")
        for name in QUESTIONS:
            growth = (large / small for small, large in zip(times[0][name], times[1][name], strict=True))
            print(f"{name:32}" + "".join(f"{factor:9.1f}x" for factor in growth))
    return wrong


@contextmanager
def in_duckdb(tables):
    """A connection to these tables, and our statement for each question."""
    with TemporaryDirectory(dir=setup.WORK) as scratch:
        path = Path(scratch, "finance.duckdb")
        with duckdb.connect(path) as connection:
            connection.execute(tables.replace("n / 7", "n // 7"))
        ours = statements(path)
        with duckdb.connect(path, read_only=True, config={"threads": 1}) as connection:
            yield connection, ours


@contextmanager
def in_postgres(tables):
    with start_postgres() as server, server.connect(url := server.database("SELECT 1")) as connection:
        connection.execute(tables.replace("CREATE TABLE", "CREATE UNLOGGED TABLE"))
        connection.execute("VACUUM ANALYZE")
        # Our own sessions have no JIT either.
        connection.execute(f"{SESSION}; SET jit = off")
        yield connection, statements(url)


def statements(source):
    model = grainwise.load_model(setup.HERE / "finance.obml.yaml")
    with grainwise.connect(source) as db:
        return {name: db.compile(model, {"select": select}).sql for name, (select, *_) in QUESTIONS.items()}


def race(title, connection, ours, by_hand, runs):
    """Prints the ratios. Returns the best time by hand and ours for each question, and whether any rows differ.

    Statements by hand that take over twice the best are dropped from `by_hand`, to spare the next, larger race.
    """
    table, spent, wrong = Race(title, "by hand"), {}, False
    for name, (select, *_) in QUESTIONS.items():
        keys = ", ".join(f"key_{n}" for n in range(len(select["dimensions"])))
        found = set()
        mine, *theirs = in_turns(connection, (ours[name], *by_hand[name]), keys, runs, found)
        best = min(theirs)
        by_hand[name] = [sql for sql, ms in zip(by_hand[name], theirs, strict=True) if ms <= 2 * best]
        spent[name] = best, mine
        table.add(name, best, mine, "" if len(found) == 1 else f"THE ROWS DIFFER: {found}")
        wrong |= len(found) > 1
    table.end()
    return spent, wrong


def in_turns(connection, statements, keys, runs, found):
    """The median time of each. They take turns, because the machine's speed drifts."""
    rounds = [[timed(connection, sql, keys, found) for sql in statements]]
    while len(rounds) < runs and min(rounds[0]) < LONG_MS:
        rounds.append([timed(connection, sql, keys, found) for sql in statements])
    return [median(times) for times in zip(*rounds, strict=True)]


def timed(connection, sql, keys, found):
    """The milliseconds that `sql` takes. Adds the count and the sum of its rows to `found`."""
    # Both sides sort, as an answer does. The rows stay in the engine, since fetching millions would drown it.
    rows = f"SELECT * FROM ({sql}) AS answer({keys}, total) ORDER BY {keys} LIMIT 1000000000"
    summed = f"SELECT count(*) FILTER (WHERE total > 0), round(sum(total)) FROM ({rows}) AS sorted"

    def ask():
        found.add(tuple(map(int, connection.execute(summed).fetchone())))

    return median_ms(ask, 1)
