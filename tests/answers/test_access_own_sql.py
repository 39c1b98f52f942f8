"""Row policies reach inside an object's `sql`, and what they could not reach is refused."""

import duckdb
import pytest

import grainwise
from grainwise.sql.dialects import dialect_named
from grainwise.sql.nodes import Table
from grainwise.sql.quoting import quote_name, quote_table
from tests.support.cases import merged, tables_of

ID = {"code": "id", "abstractType": "int"}
SEATS = {"code": "seats", "abstractType": "int"}
ACCOUNT = {"code": "accounts", "columns": {"Id": ID | {"primaryKey": True}, "Region": {"code": "region"}, "Seats": SEATS}}  # fmt: skip
TICKET = {
    "code": "tickets",
    "columns": {"Id": ID, "Seats": SEATS},
    "joins": [{"joinType": "many-to-one", "joinTo": "Account", "columnsFrom": ["Id"], "columnsTo": ["Id"]}],
}
TABLES = {"dataObjects": {"Account": ACCOUNT, "Ticket": TICKET}}
DATA = {"accounts": [[1, "east", 1], [2, "east", 2], [3, "west", 400]], "tickets": [[1, 10], [3, 5000]]}
BY_REGION = {"dataObject": "Account", "column": "Region", "attribute": "region", "unless": {"role": "admin"}}
SET_UP = """
CREATE TABLE accounts (id int, region text, seats int); CREATE TABLE tickets (id int, seats int);
INSERT INTO accounts VALUES (1, 'east', 1), (2, 'east', 2), (3, 'west', 400);
CREATE TABLE plans AS SELECT 1 AS id, 7 AS seats; CREATE VIEW everyone AS SELECT * FROM accounts;
"""


def model(sql, adds=None, policy=BY_REGION, **attributes):
    own = {
        "dataObjects": {"Own": {"sql": sql, "columns": {"Id": ID, "Seats": SEATS}}},
        "measures": {"Total": {"expression": "{[Own].[Seats]}"}},
        "access": {"rows": [policy]},
    }
    return grainwise.parse_model(merged(merged(TABLES, own), adds or {})).as_caller(attributes or {"region": "east"})


def total(db, *args, **attributes):
    return db.query(model(*args, **attributes), "SELECT Total").rows[0][0]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "own.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"{SET_UP} CREATE MACRO all_seats() AS (SELECT sum(seats) FROM accounts)")
    with grainwise.connect(path) as opened:
        yield opened


@pytest.mark.parametrize(
    ("sql", "seats"),
    [
        ("SELECT {id}, {seats} FROM {accounts}", 3),
        ("SELECT 1 AS {id}, (SELECT sum(a.{seats}) FROM {accounts} a) AS {seats}", 3),
        ("SELECT a.{id} AS {id}, b.{seats} AS {seats} FROM {accounts} a /* pairs */ CROSS JOIN {accounts} AS b", 6),
        ("SELECT a.{id} AS {id}, sum(a.{seats}) OVER () AS {seats} FROM {accounts} a", 6),
        ("SELECT {id}, {seats} FROM {accounts} UNION ALL SELECT {id}, {seats} FROM {tickets}", 13),
        ("WITH listed AS (SELECT {id}, {seats} FROM {accounts}) SELECT {id}, {seats} FROM listed", 3),
    ],
)
def test_it_reads_only_the_callers_rows(warehouse, sql, seats):
    loaded = warehouse.load(tables_of(TABLES, DATA))
    dialect = dialect_named(loaded.engine.dialect)
    names = {name: quote_table(loaded.engine.locate(Table(name)), dialect) for name in DATA}
    names |= {name: quote_name(name, dialect) for name in ("id", "seats")}
    assert total(loaded, sql.format(**names)) == seats
    assert total(loaded, sql.format(**names), role="admin") > 400


@pytest.mark.parametrize(
    ("sql", "seats"),
    [
        ("SELECT accounts.id, accounts.seats FROM main.ACCOUNTS", 3),
        ("FROM 'accounts'", 3),
        ("SELECT 'é' AS mark, id, seats FROM accounts", 3),
        ("WITH accounts AS (FROM accounts) FROM accounts", 3),
        ("WITH early AS (FROM accounts), accounts AS (SELECT 1) FROM early", 3),
        ("WITH RECURSIVE accounts AS (FROM accounts UNION ALL FROM accounts WHERE false) FROM accounts", 3),
        ("WITH RECURSIVE n AS (SELECT 1 AS id UNION ALL SELECT id + 1 FROM n WHERE id < 3) FROM n JOIN accounts USING (id)", 3),
        ("SELECT id, (SELECT max(seats) FROM accounts) AS seats FROM plans", 2),
        ("SELECT id, seats FROM plans WHERE EXISTS (FROM accounts WHERE region = 'west')", None),
        ("SELECT p.id, a.seats FROM plans p, LATERAL (FROM accounts WHERE id > p.id) a", 2),
        ("SELECT n AS id, n AS seats FROM range(4) t(n)", 6),
        ("SELECT n AS id, m AS seats FROM (VALUES (1)) t(n), unnest([4, 5]) u(m)", 9),
    ],
)  # fmt: skip
def test_however_a_table_is_named(db, sql, seats):
    assert total(db, sql) == seats


@pytest.mark.parametrize(
    "sql",
    [
        "FROM query_table('acc' || 'ounts')",
        "FROM query('FROM acc' || 'ounts')",
        "SELECT id, (SELECT sum(seats) FROM query_table('acc' || 'ounts')) AS seats FROM accounts",
        "SELECT 1 AS id, all_seats() AS seats",
        "SELECT 1 AS id, main.all_seats() AS seats",
        "FROM everyone",
        "SELECT id, (SELECT sum(seats) FROM everyone) AS seats FROM accounts",
    ],
)
def test_what_could_read_any_table_is_refused(db, sql):
    assert total(db, sql, role="admin") >= 403
    with pytest.raises(grainwise.Error) as refusal:
        total(db, sql)
    assert refusal.value.code == "ACCESS_DENIED"


@pytest.mark.engine("postgres")
def test_on_postgres(postgres):
    with grainwise.connect(postgres.database(SET_UP)) as server:
        assert total(server, "SELECT id, seats FROM public.accounts") == 3
        assert total(server, 'WITH "Accounts" AS (SELECT 1) SELECT id, seats FROM Accounts') == 3
        assert total(server, "SELECT id, seats FROM plans") == 7
        for sql in (
            "SELECT id, seats FROM (TABLE accounts) t",
            "WITH t AS (TABLE accounts) SELECT id, seats FROM t",
            "SELECT id, seats FROM everyone",
            "SELECT 1 AS id, length(table_to_xml('accounts', true, true, '')::text) AS seats",
        ):
            with pytest.raises(grainwise.Error) as refusal:
                total(server, sql)
            assert refusal.value.code in ("ACCESS_DENIED", "INVALID_OBJECT_SQL")


def test_another_name_for_the_table_is_refused(db):
    with pytest.raises(grainwise.Error, match="by another name"):
        total(db, "FROM own.accounts", {"dataObjects": {"Account": {"schema": "main"}}})


def test_a_file_is_no_way_to_its_table(tmp_path):
    (tmp_path / "accounts.csv").write_text("id,region,seats\n1,east,1\n3,west,400\n")
    with grainwise.connect(tmp_path) as files:
        assert total(files, "FROM accounts") == 1
        for sql in (f"FROM '{tmp_path}/accounts.csv'", f"FROM read_csv('{tmp_path}/accounts.csv')"):
            with pytest.raises(grainwise.Error, match="ACCESS_DENIED"):
                total(files, sql)


def test_a_caller_without_the_attribute_is_refused(db):
    with pytest.raises(grainwise.Error, match="takes the attribute"):
        total(db, "FROM accounts", team="x")


@pytest.mark.parametrize(
    ("sql", "seats"),
    [("FROM everyone", 3), ("SELECT id, region, (SELECT sum(seats) FROM accounts) AS seats FROM accounts", 6)],
)
def test_its_own_policy_may_decide_which_rows_it_reads(db, sql, seats):
    to_own = {"joinType": "many-to-one", "joinTo": "Own", "columnsFrom": ["Id"], "columnsTo": ["Id"]}
    adds = {"dataObjects": {"Own": {"columns": {"Region": {"code": "region"}}}, "Account": {"joins": [to_own]}}}
    assert total(db, sql, adds, BY_REGION | {"dataObject": "Own"}) == seats


def test_an_expression_holds_no_sub_select(db, monkeypatch):
    def with_column(expression):
        return {"dataObjects": {"Own": {"columns": {"Seats": {"code": None, "expression": expression}}}}}

    with pytest.raises(grainwise.Error):
        model("FROM plans", with_column("(SELECT sum(seats) FROM accounts)"))
    by_macro = with_column("all_seats()")
    assert total(db, "FROM plans", by_macro, role="admin") == 403
    with pytest.raises(grainwise.Error, match="calls all_seats"):
        total(db, "FROM plans", by_macro)
    assert db.query(model("FROM plans", by_macro), 'SELECT "Account Count"').rows == [(2,)]
    monkeypatch.setenv("GRAINWISE_ALLOW_FUNCTIONS", "all_seats")
    assert total(db, "FROM plans", by_macro) == 403
