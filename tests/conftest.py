import gc
import os

import pytest

import grainwise
from tests.support import SHOP_DATA, SHOP_MODEL
from tests.support.servers import start_mysql, start_postgres
from tests.support.warehouses import CHOSEN, start_warehouse


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GRAINWISE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["OUTPUT_DIR"] = str(tmp_path_factory.mktemp("workspaces"))


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server. `postgres.database(sql)` gives the URL of a new database in which `sql` has run."""
    with start_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    """As `postgres`. Tests that use it run under `make test-engines`."""
    with start_mysql() as server:
        yield server


@pytest.fixture(scope="session", params=[name for name in CHOSEN if name != "snowflake"])
def warehouse(request, tmp_path_factory):
    """Each engine in turn. `warehouse.load(tables)` gives a `Database` that holds them."""
    server = request.getfixturevalue(request.param) if request.param in ("postgres", "mysql") else None
    with start_warehouse(request.param, tmp_path_factory.mktemp(request.param), server) as started:
        yield started


def pytest_collection_modifyitems(config, items):
    """A test needs the engine that it is marked with, as ``engine("mysql")``, or run on. Most count as DuckDB's."""

    def needs(item):
        marked, given = item.get_closest_marker("engine"), getattr(item, "callspec", None)
        if given and "warehouse" in given.params:
            return given.params["warehouse"]
        return marked.args[0] if marked else "mysql" if "mysql" in item.fixturenames else "duckdb"

    config.hook.pytest_deselected(items=[item for item in items if needs(item) not in CHOSEN])
    items[:] = [item for item in items if needs(item) in CHOSEN]


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are processors, because the tests spend a fifth of their time waiting."""
    return (yield) + 1


def pytest_collection_finish():
    """What has been loaded by now stays, and looking through it for garbage would take a tenth of the run."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def shop():
    return grainwise.load_model(SHOP_MODEL)


@pytest.fixture(scope="session")
def shop_db(private_cache):
    with grainwise.connect(SHOP_DATA) as db:
        yield db
