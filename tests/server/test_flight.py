"""Flight SQL, through the ADBC driver and Arrow's own client."""

import json
from contextlib import contextmanager
from datetime import date

import pyarrow
import pytest
import trustme
import yaml
from adbc_driver_flightsql import dbapi
from pyarrow import flight

import grainwise
from grainwise import limits
from grainwise.front.flight.messages import pack
from tests.support.servers import free_port
from tests.support.serving import served

KEYS = {name: f"{name}-0123456789-abcdefghijklmnopqrstuvwxyz" for name in ("boss", "north")}
COLUMNS = {"Region": "string", "Day": "date", "Units": "int", "Secret": "string"}
MODEL = {
    "version": 1.0,
    "dataObjects": {
        "Sale": {"code": "sales", "columns": {n: {"code": n.lower(), "abstractType": t} for n, t in COLUMNS.items()}}
    },
    "dimensions": {name: {"dataObject": "Sale", "column": name} for name in ("Region", "Day", "Secret")},
    "measures": {"Sold": {"aggregation": "sum", "columns": [{"dataObject": "Sale", "column": "Units"}]}},
}
ACCESS = {
    "rows": [{"dataObject": "Sale", "column": "Region", "attribute": "region", "unless": {"role": "boss"}}],
    "fields": [{"hide": ["Secret"], "unless": {"role": "boss"}}],
}
BY_REGION = "SELECT Region, Sold FROM model ORDER BY 1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    rows = ["north,2024-01-01,1,a", "north,2024-02-01,2,b", "south,2024-02-01,40,c"]
    (folder / "sales.csv").write_text("\n".join(["region,day,units,secret", *rows]))
    (folder / "shop.obml.yaml").write_text(yaml.safe_dump(MODEL))
    (folder / "guarded.obml.yaml").write_text(yaml.safe_dump(MODEL | {"access": ACCESS}))
    attributes = {"boss": {"role": "boss"}, "north": {"region": "north"}}
    keys = [{"name": name, "key": key, "attributes": attributes[name]} for name, key in KEYS.items()]
    (folder / "keys.yaml").write_text(yaml.safe_dump({"keys": keys}))
    return folder


@contextmanager
def listening(folder, model="shop", scheme="grpc", **env):
    port = free_port()
    env = {"FLIGHT_ENABLED": "true", "FLIGHT_PORT": str(port), **env}
    with served(folder / "sales.csv", folder / f"{model}.obml.yaml", env=env):
        yield f"{scheme}://localhost:{port}"


@pytest.fixture(scope="module")
def open_server(folder):
    with listening(folder) as uri:
        yield uri


@pytest.fixture(scope="module")
def guarded(folder):
    with listening(folder, "guarded", GRAINWISE_KEYS_FILE=str(folder / "keys.yaml")) as uri:
        yield uri


def connect(uri, **options):
    return dbapi.connect(uri, db_kwargs=options, autocommit=True)


def ask(uri, sql, parameters=None, **options):
    with connect(uri, **options) as connection, connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def bearer(secret):
    return {"adbc.flight.sql.authorization_header": f"Bearer {secret}"}


def command(sql):
    return flight.FlightDescriptor.for_command(pack("CommandStatementQuery", query=sql))


def test_rows_come_with_their_types_even_if_there_are_none(open_server):
    table = ask(open_server, "SELECT Day, Sold FROM shop.model ORDER BY 1")
    assert rows(table) == [(date(2024, 1, 1), 1), (date(2024, 2, 1), 42)]
    assert table.schema == pyarrow.schema([("Day", pyarrow.date32()), ("Sold", pyarrow.int64())])
    empty = ask(open_server, "SELECT Day, Sold FROM model WHERE Day > '2030-01-01'")
    assert (len(empty), empty.schema) == (0, table.schema)
    assert rows(ask(open_server, "SELECT 1")) == [(1,)]
    assert rows(ask(open_server, "SELECT name FROM shop.dimensions ORDER BY 1")) == [("Day",), ("Region",), ("Secret",)]


def test_parameters_stay_values(open_server):
    sql = "SELECT Sold FROM model WHERE Region = ? AND Day >= ?"
    assert rows(ask(open_server, sql, ("north", date(2024, 2, 1)))) == [(2,)]
    assert rows(ask(open_server, sql, ("' OR ''='", date(2024, 1, 1)))) == [(None,)]


def test_a_client_can_browse(open_server):
    with connect(open_server) as connection:
        [catalog] = connection.adbc_get_objects().read_all().to_pylist()
        [schema] = catalog["catalog_db_schemas"]
        [table] = schema["db_schema_tables"]
        assert (catalog["catalog_name"], schema["db_schema_name"], table["table_name"]) == (
            "orionbelt",
            "shop",
            "model",
        )
        assert "Sold" in [column["column_name"] for column in table["table_columns"]]
        assert connection.adbc_get_table_schema("model", db_schema_filter="sh_p").field("Day").type == pyarrow.date32()
        assert connection.adbc_get_table_types() == ["TABLE"]
        assert connection.adbc_get_info()["vendor_name"] == "grainwise"


@pytest.mark.parametrize(
    ("sql", "said"),
    [("SELECT Sld FROM model", "Did you mean 'Sold'"), ("DROP TABLE sales", "WRITE_OPERATION"), ("FROM sales", "")],
)
def test_an_error_has_its_cause_and_no_traceback(open_server, sql, said):
    with pytest.raises(dbapi.Error) as error:
        ask(open_server, sql)
    assert said in str(error.value) and "Traceback" not in str(error.value) and "server failed" not in str(error.value)


def test_warnings_and_bad_commands(open_server):
    with flight.connect(open_server) as client:
        info = client.get_flight_info(command("SELECT Sold FROM model WHERE Region = 'nrth'"))
        assert "north" in json.dumps(json.loads(info.app_metadata)["warnings"])
        for bad in (b"\xff\xff", b"", pack("CommandPreparedStatementQuery", handle=b"x"), b" " * 5_000_000):
            with pytest.raises(flight.FlightServerError) as error:
                client.get_flight_info(flight.FlightDescriptor.for_command(bad))
            assert "Traceback" not in str(error.value)
    with pytest.raises(dbapi.Error, match="UNKNOWN_DATABASE"):
        ask(open_server, BY_REGION, **{"adbc.flight.sql.rpc.call_header.database": "other"})


def test_an_answer_over_the_limit_is_refused_and_not_cut(open_server, monkeypatch):
    monkeypatch.setattr(limits, "SPOOLED_BYTES", 10)
    with pytest.raises(dbapi.Error, match="RESULT_TOO_LARGE"):
        ask(open_server, BY_REGION)


def test_keys_and_policies_hold(guarded):
    assert rows(ask(guarded, BY_REGION, username="any", password=KEYS["boss"])) == [("north", 3), ("south", 40)]
    assert rows(ask(guarded, BY_REGION, **bearer(KEYS["north"]))) == [("north", 3)]
    with connect(guarded, **bearer(KEYS["north"])) as connection:
        assert "Secret" not in connection.adbc_get_table_schema("model").names
    for options in ({}, bearer("wrong"), {"username": KEYS["boss"], "password": "wrong"}):
        with pytest.raises(dbapi.Error, match="AUTH_"):
            ask(guarded, BY_REGION, **options)


def test_a_ticket_serves_its_owner_once(guarded):
    boss, north = (flight.FlightCallOptions(headers=[(b"x-api-key", key.encode())]) for key in KEYS.values())
    with flight.connect(guarded) as client:
        ticket = client.get_flight_info(command(BY_REGION), boss).endpoints[0].ticket
        with pytest.raises(flight.FlightError, match="UNKNOWN_RESULT"):
            client.do_get(ticket, north).read_all()
        assert len(client.do_get(ticket, boss).read_all()) == 2
        with pytest.raises(flight.FlightError, match="UNKNOWN_RESULT"):
            client.do_get(ticket, boss).read_all()


def test_a_token_of_its_own(folder):
    with listening(folder, FLIGHT_AUTH_MODE="token", FLIGHT_API_TOKEN=KEYS["boss"]) as uri:
        assert len(ask(uri, BY_REGION, **bearer(KEYS["boss"]))) == 2
        with pytest.raises(dbapi.Error, match="AUTH_INVALID"):
            ask(uri, BY_REGION)


def test_client_certificates(folder):
    authority = trustme.CA()
    server, client = authority.issue_cert("localhost"), authority.issue_cert("ann.example")
    files = {"CERT": server.cert_chain_pems[0], "KEY": server.private_key_pem, "CLIENT_CA": authority.cert_pem}
    for name, pem in files.items():
        pem.write_to_path(folder / name)
    trust = {"adbc.flight.sql.client_option.tls_root_certs": authority.cert_pem.bytes().decode()}
    own = {
        "adbc.flight.sql.client_option.mtls_cert_chain": client.cert_chain_pems[0].bytes().decode(),
        "adbc.flight.sql.client_option.mtls_private_key": client.private_key_pem.bytes().decode(),
    }
    with listening(folder, scheme="grpc+tls", **{f"FLIGHT_TLS_{name}": str(folder / name) for name in files}) as uri:
        assert len(ask(uri, BY_REGION, **trust, **own)) == 2
        with pytest.raises(dbapi.Error):
            ask(uri, BY_REGION, **trust)


def test_it_does_not_start_open_to_other_machines(folder):
    with pytest.raises(grainwise.Error, match="would let anyone query"), listening(folder, FLIGHT_HOST="0.0.0.0"):
        pass


@pytest.mark.parametrize("days", [300, 60_000])
def test_only_a_long_answer_that_asks_for_no_order_may_lack_one(tmp_path, days):
    sales = [(region, date.fromordinal(700_000 + n), n) for region in ("north", "south", None) for n in range(days)]
    lines = [f"{region or ''},{day},{units},x" for region, day, units in reversed(sales)]
    (tmp_path / "sales.csv").write_text("\n".join(["region,day,units,secret", *lines]))
    (tmp_path / "shop.obml.yaml").write_text(yaml.safe_dump(MODEL))

    with listening(tmp_path) as uri:
        plain = rows(ask(uri, 'SELECT Region, "Day", Sold FROM model'))
        assert plain == sales if days == 300 else len(plain) == len(sales) and set(plain) == set(sales)
        assert rows(ask(uri, 'SELECT Region, "Day", Sold FROM model LIMIT 1000000')) == sales
        by_units = rows(ask(uri, 'SELECT Region, "Day", Sold FROM model ORDER BY Sold DESC'))
        assert by_units == sorted(sales, key=lambda row: -row[2])
