import json
import statistics

import duckdb
import pytest

import grainwise
from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable
from grainwise.discovery.search.index import SchemaIndex
from grainwise.discovery.search.values import ValueIndex
from tests.support import SHOP_DATA, cli_inside, public_data

PRIVATE = """
dataObjects:
  Staff: {code: emp, synonyms: [crew], columns: {Ailment: {code: diagnosis}}}
dimensions:
  Ailment: {dataObject: Staff, column: Ailment, valueSearch: false}
"""


@pytest.mark.parametrize(
    ("question", "table"),
    [
        ("Rock", "genre"),
        ("anything by zeppelin", "artist"),
        ("bjork", "artist"),
        ("Led Zepelin", "artist"),
        ("customer names", "cust"),
        ("our clients", "cust"),
        ("playlsits", "playlist"),
        ("hometown", "cust"),
        ("how humid is it", "t0042"),
    ],
)
def test_a_table_is_found_by_values_abbreviations_synonyms_typos_and_comments(music, question, table):
    assert music.context(question).tables[0] == table


def test_link_tables_are_added(music):
    assert set(music.context("playlists with Jazz", max_tables=4).tables) == {"playlist", "pl_trk", "track", "genre"}


def test_joins_pass_through_tables_that_there_is_no_room_for(music):
    context = music.context("customers and artists", max_tables=2)
    assert set(context.tables) == {"cust", "artist"}
    assert "order_line.track_id = track.id" in context.text


def test_names_and_values_are_spelt_so_that_they_run(music):
    text = music.context("orders of drum n bass by home town").text
    for spelt in ('"order".cust_id = cust.id', '"Home Town"', "'Drum''n''Bass'"):
        assert spelt in text


def test_traps_among_the_tables(music):
    traps = " ".join(music.context("freight, refund amount and line quantity of orders, by employee").traps)
    assert "multiply each other when joined by order" in traps
    assert "repeats order rows, inflating a SUM or AVG of freight" in traps
    assert "taken_by" in traps and "packed_by" in traps


def test_the_models_fields_answer_the_question(shop, shop_db):
    context = shop_db.context("revenue from garden products by channel", model=shop)
    assert context.measures[0].startswith("Revenue:")
    assert any(line.startswith("Category ('garden'") for line in context.dimensions)
    assert any(line.startswith("Channel") for line in context.dimensions)


def test_withheld_values_are_never_shown_found_or_stored(music_file, workspaces):
    def stored():
        return b"".join(path.read_bytes() for path in workspaces.rglob("values.json"))

    with grainwise.connect(music_file) as db:
        assert "Asthma" in db.context("diagnosis asthma").text and b"Asthma" in stored()
        model = grainwise.parse_model(PRIVATE)
        context = db.context("ailment, diagnosis and password of the crew", model=model)
        assert context.tables[0] == "emp"
        assert db.context("asthma", model=model).tables == db.context("hunter2").tables == []
        db.context("crew", model=model)
    for secret in ("Asthma", "hunter2"):
        assert secret not in context.text + json.dumps(context.to_dict()) + stored().decode()


def test_a_view_does_not_leak_a_withheld_column(tmp_path):
    with duckdb.connect(tmp_path / "x.duckdb") as connection:
        connection.execute(
            "CREATE TABLE emp AS SELECT 'Asthma' diagnosis; CREATE VIEW v AS SELECT diagnosis d FROM emp"
        )
    with grainwise.connect(tmp_path / "x.duckdb") as db:
        assert db.context("asthma", model=grainwise.parse_model(PRIVATE)).tables == []


def test_the_stored_index_is_reused_and_follows_the_data(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    (folder / "birds.csv").write_text("id,kind\n1,Heron\n")
    (folder / "trees.csv").write_text("id,kind\n1,Alder\n")
    with grainwise.connect(folder) as db:
        assert db.context("heron").tables[0] == "birds"
    with grainwise.connect(folder) as db, monkeypatch.context() as patch:
        patch.setattr("grainwise.service.search.sampling.Sampler._sample", None)
        assert db.context("alder").tables[0] == "trees"
    (folder / "birds.csv").write_text("id,kind\n1,Swallow\n")
    with grainwise.connect(folder) as db:
        assert (db.context("heron").tables, db.context("swallow").tables[0]) == ([], "birds")


def test_a_value_far_down_a_table_is_found(postgres):
    url = postgres.database(
        """CREATE TABLE "Trip" AS SELECT n, CASE WHEN n < 5000 THEN 'bus' ELSE 'Ferry' END AS "Mode" FROM generate_series(1, 5001) n"""
    )
    with grainwise.connect(url) as db:
        text = db.context("ferries").text
    assert '"Trip"' in text and "\"Mode\" text ('Ferry', 'bus')" in text


def test_an_embedding_model_can_overrule_weak_words():
    tables = {name: CatalogTable("main", name, (CatalogColumn("x", "INT", "int"),)) for name in ("pupil", "invoice")}
    assert SchemaIndex(Catalog(tables)).find("learners", ValueIndex(), 1).scores == {}
    index = SchemaIndex(Catalog(tables), likeness=lambda _: [0.6, 0.1])
    assert list(index.find("learners", ValueIndex(), 1).scores) == ["pupil"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [((" ",), "INVALID_ARGUMENT"), (("x", 0), "INVALID_LIMIT"), (("x " * 9000,), "QUESTION_TOO_LONG")],
)
def test_bad_arguments(music, arguments, code):
    with pytest.raises(grainwise.Error) as raised:
        music.context(*arguments)
    assert raised.value.code == code


@pytest.mark.parametrize("question", ["?", "the", "'; DROP TABLE genre --", "顧客の名前", "\0\ud800", "1 2 3"])
def test_odd_questions_get_an_answer(music, question):
    assert music.context(question).text


def test_recall_on_spider_from_names_alone():
    schemas, questions = (
        json.loads((public_data("spider") / f"{n}.json").read_text()) for n in ("schemas", "questions")
    )
    tables = {
        f"{db}.{name}".lower(): CatalogTable(db, name, tuple(CatalogColumn(c["name"], "", "") for c in t["columns"]))
        for db in schemas
        for name, t in schemas[db].items()
    }
    index, shares = SchemaIndex(Catalog(tables)), []
    tuning = sorted({question["db"] for question in questions})[:10]
    for question in (question for question in questions if question["db"] in tuning):
        gold = {f"{question['db']}.{table}".lower() for table in question["tables"]}
        shares.append(len(gold & index.find(question["question"], ValueIndex(), 5).scores.keys()) / len(gold))
    assert statistics.mean(shares) >= 0.92


def test_the_verb():
    assert (
        "order_line.product_id = product.product_id"
        in cli_inside("context", "--db", SHOP_DATA, "quantity of kettles").stdout
    )
    done = cli_inside("context", "--db", SHOP_DATA, "--path", "region", "prodcut")
    assert done.returncode and "Did you mean 'product'" in done.stderr


def test_on_very_many_tables_joins_are_guessed_from_names(monkeypatch):
    monkeypatch.setattr("grainwise.limits.INFERRED_FOR_SEARCH", 2)
    monkeypatch.setattr("grainwise.limits.DRAFTED_FOR_SEARCH", 2)
    monkeypatch.setattr("grainwise.discovery.profile.Profiler._answers", None)
    with grainwise.connect(SHOP_DATA) as db:
        text = db.context("quantity of kettles").text
    assert "order_line.product_id = product.product_id (a guess from names)" in text and "'Kettle'" in text


def test_a_noun_in_ing_brings_in_its_table(shop_db):
    assert "orders.customer_id = customer.customer_id" in shop_db.context("shipping by region").text
