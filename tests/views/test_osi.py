import json
import random
from contextlib import suppress
from copy import deepcopy

import duckdb
import jsonschema
import pytest
import yaml

import grainwise
from grainwise.model.document import Document
from grainwise.service.models.osi import import_osi
from tests.support import CASES, ROOT, SHOP_DATA, SHOP_MODEL, cli_inside, public_data, read_yaml
from tests.support.cases import comparable, merged

MODELS = [SHOP_MODEL, CASES / "northwind.obml.yaml", ROOT / "src/grainwise/demo/roastery.obml.yaml"]
SHOP_CASES = {
    name: case
    for part, cases in read_yaml(CASES / "shop-cases.yaml").items()
    if part != "views"
    for name, case in cases.items()
}


def sql(text, dialect="ANSI_SQL"):
    return {"dialects": [{"dialect": dialect, "expression": text}]}


def field(name, text=None, **keys):
    return {"name": name, "expression": sql(text or name), **keys}


def shop_osi(*metrics, fields=(), dialect="ANSI_SQL"):
    lines = [field("amount", datatype="Decimal"), field("qty", "quantity", datatype="Integer"), *fields]
    return {
        "version": "0.2.0.dev0",
        "name": "shop",
        "datasets": [
            {"name": "line", "source": "order_line", "fields": lines},
            {
                "name": "orders",
                "source": "orders",
                "primary_key": ["order_id"],
                "fields": [field("channel", dimension={})],
            },
        ],
        "relationships": [
            {"name": "of", "from": "line", "to": "orders", "from_columns": ["order_id"], "to_columns": ["order_id"]}
        ],
        "metrics": [{"name": f"m{n}", "expression": sql(text, dialect)} for n, text in enumerate(metrics)],
    }


def meaning(model):
    """The document with its defaults filled in."""
    data = model.resolved.spec.model_dump()
    for owner in data["data_objects"].values():
        for name, column in owner["columns"].items():
            column["code"] = column["code"] or name
    return data


@pytest.fixture(scope="module")
def raw():
    with duckdb.connect() as connection:
        connection.execute(f"create table line as select *, quantity as qty from '{SHOP_DATA}/order_line.csv'")
        connection.execute(f"create table orders as from '{SHOP_DATA}/orders.csv'")
        yield connection


@pytest.mark.parametrize(
    "text",
    [
        "SUM(line.amount)",
        "SUM(AMOUNT)",
        "sum(Line.Quantity)",
        "COUNT(*)",
        "COUNT(DISTINCT line.product_id)",
        "SUM(DISTINCT qty)",
        "SUM(line.amount * (1 - line.qty / 100.0))",
        "SUM(amount) / NULLIF(COUNT(*), 0) - -MIN(qty)",
        "SUM(amount) FILTER (WHERE qty > 1 AND orders.channel IN ('web', 'it''s'))",
        "COUNT(*) FILTER (WHERE qty > 2 OR orders.channel IS NULL)",
        "COUNT_IF(qty NOT BETWEEN 2 AND 3)",
        "SUM(CASE WHEN qty IS NOT NULL AND orders.channel NOT LIKE 'w%' THEN amount ELSE 0 END)",
        "SUM(CASE qty WHEN 1 THEN 10 END)",
        "SUM(amount) / SUM(SUM(amount)) OVER ()",
        "MEDIAN(qty) + STDDEV(amount) + VAR_POP(qty)",
        "PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY qty)",
        "CORR(amount, qty)",
        "ROUND(AVG(CAST(qty AS DOUBLE)), 1)",
        "SUM(qty % 2 + LENGTH(UPPER(orders.channel) || 'x'))",
        "MAX(EXTRACT(YEAR FROM orders.order_date) + MONTH(orders.order_date))",
    ],
)
def test_a_metric_gives_what_its_sql_gives(text, shop_db, raw):
    model = grainwise.parse_osi(shop_osi(text))
    assert not [problem for problem in model.warnings if "LOSSY" in problem.message]
    query = {"select": {"dimensions": ["channel"], "measures": ["m0"]}, "allowFanOut": True}
    expected = raw.execute(f"select channel, {text} from line left join orders using (order_id) group by 1").fetchall()
    assert comparable(shop_db.query(model, query).rows) == comparable(expected)


def test_a_field_with_sql_is_a_computed_column(shop_db, raw):
    osi = shop_osi(
        "SUM(twice)",
        "SUM([line].[product_id])",
        fields=[field("twice", "amount * 2"), field("product_id", "product_id + 1")],
    )
    rows = shop_db.query(grainwise.parse_osi(osi), {"select": {"measures": ["m0", "m1"]}}).rows
    assert comparable(rows) == comparable(
        raw.execute("select sum(amount * 2), sum(product_id + 1) from line").fetchall()
    )


@pytest.mark.parametrize(
    "text",
    [
        "SUM(amount) OVER (PARTITION BY channel)",
        "SUM(COUNT(DISTINCT qty)) OVER ()",
        "(SELECT MAX(amount) FROM line)",
        "SUM(nowhere.amount)",
        "amount + SUM(qty)",
        "SUM(",
        "MAX(TRIM(channel, 'w'))",
        "SUM(read_text(qty))",
        "SUM(broken)",
        "1 + " * 3000 + "SUM(qty)",
    ],
    ids=lambda text: text[:30],
)
def test_a_metric_that_cannot_be_converted_is_named_and_exported_again(text):
    converted = import_osi(shop_osi(text, "SUM(qty)", "m0 * 2", fields=[field("broken", "qty[1]")]))
    for name in ("m0", "m2"):
        assert [w for w in converted.warnings if w.startswith(f"LOSSY: metric '{name}'")]
    model = grainwise.parse_model(converted.output_yaml)
    assert "m1" in model.measures and not {"m0", "m2"} & {*model.measures, *model.metrics}
    again = {
        metric["name"]: metric["expression"]
        for metric in model.to_osi(version="0.2.0.dev0").data["semantic_model"][0]["metrics"]
    }
    assert again["m0"] == sql(text)


def test_second_routes_become_secondary_joins():
    pairs = ["ab", "ac", "bd", "cd", "ab", "da", "bb"]
    osi = {
        "name": "knot",
        "datasets": [{"name": name, "source": name, "primary_key": ["id"]} for name in "abcd"],
        "relationships": [
            {"name": f"r{n}", "from": a, "to": b, "from_columns": [f"k{n}"], "to_columns": ["id"]}
            for n, (a, b) in enumerate(pairs)
        ],
    }
    links = grainwise.parse_osi(osi).resolved.links
    assert len(links) == len(pairs)
    assert {link.path_name for link in links if link.secondary} == {"r3", "r4", "r5", "r6"}


def test_a_carried_definition_wins_over_the_keys_beside_it():
    definition = {"type": "window", "windowFunction": "rank", "measure": "Orders"}
    carried = {
        "Orders": {"obml_definition": {"aggregation": "count", "expression": "{[Sale].[id]}"}},
        "Place": {"obml_metric_type": "window", "obml_definition": definition, "obml_definition_kind": "metric"},
    }
    sql = {"dialects": [{"dialect": "ANSI_SQL", "expression": "id"}]}
    metrics = [
        {"name": name, "expression": sql, "custom_extensions": [{"vendor_name": "ORIONBELT", "data": json.dumps(data)}]}
        for name, data in carried.items()
    ]
    datasets = [{"name": "Sale", "source": "sale", "fields": [{"name": "id", "expression": sql}]}]
    converted = import_osi({"version": "0.2.0.dev0", "name": "x", "datasets": datasets, "metrics": metrics})
    assert converted.data["metrics"] == {"Place": definition}


def test_faults_of_shape_have_a_place():
    with pytest.raises(grainwise.Error) as raised:
        import_osi("version: 0.2.0.dev0\nsemantic_model:\n- name: x\n  datasets:\n  - name: t\n")
    assert (raised.value.code, raised.value.problems[0].span.line) == ("OSI_NOT_CONVERTIBLE", 5)
    assert "'source'" in str(raised.value)
    for wrong in ("[]", SHOP_MODEL.read_text(), "semantic_model: [3]"):
        with pytest.raises(grainwise.Error, match="OSI_NOT_CONVERTIBLE"):
            import_osi(wrong)
    converted = import_osi({**shop_osi(), "metricz": []})
    assert "metricz" in converted.warnings[0] and not converted.to_dict()["input_validation"]["schema_valid"]


def test_a_damaged_document_converts_or_fails_with_a_problem():
    def places(value):
        for key, item in (
            value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        ):
            yield value, key
            yield from places(item)

    odd = [None, 7, "", "x", [], [7], {}, {"x": 7}, [{"x": []}], True]
    names = "columns joins code extra_dimensions dimension_name unexported definition definition_kind join_type join_to path_name "
    names += "relationships unique_keys unconverted_metrics ai_context field_label filters abstract_type expression data_objects extends"
    chance, base = random.Random(5), shop_osi("SUM(amount) FILTER (WHERE qty > 1)", "SUM(qty) / COUNT(*)")
    for _ in range(300):
        document = deepcopy(base)
        parent, key = chance.choice(list(places(document)))
        if isinstance(parent, dict) and "name" in parent and chance.random() < 0.8:
            data = json.dumps({f"obml_{chance.choice(names.split())}": chance.choice(odd)})
            parent["custom_extensions"] = [
                {"vendor_name": chance.choice(["ORIONBELT", "ORIONBELT", "OSI"]), "data": data}
            ]
        else:
            parent[key] = chance.choice(odd)
        with suppress(grainwise.Error):
            assert grainwise.parse_osi(document).to_osi().output_yaml


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.name)
def test_a_round_trip_loses_nothing(path):
    model = grainwise.load_model(path)
    back = grainwise.parse_osi(model.to_osi().output_yaml)
    assert meaning(back) == meaning(model)
    assert not [problem for problem in back.warnings if problem.code == "OSI_CONVERSION"]


def test_a_round_trip_keeps_every_addition_of_the_cases():
    base = read_yaml(SHOP_MODEL)
    additions = [case["adds"] for case in SHOP_CASES.values() if "adds" in case and "refused" not in case]
    assert additions
    for adds in additions:
        model = grainwise.parse_model(merged(base, adds))
        assert meaning(grainwise.parse_osi(model.to_osi().data)) == meaning(model)


def test_exported_sql_gives_the_same_answers_without_our_extensions(shop, shop_db):
    def bare(value):
        if isinstance(value, dict):
            return {key: bare(item) for key, item in value.items() if key != "custom_extensions"}
        return [bare(item) for item in value] if isinstance(value, list) else value

    back = grainwise.parse_osi(bare(shop.to_osi().data))
    shared = [name for name in (*back.measures, *back.metrics) if name in shop.resolved.values]
    assert len(shared) > 20
    for name in shared:
        query = {"select": {"measures": [name]}}
        assert comparable(shop_db.query(back, query).rows) == comparable(shop_db.query(shop, query).rows), name


def test_public_models_import_and_exports_fit_the_schema():
    folder = public_data("osi")
    validator = jsonschema.Draft202012Validator(json.loads((folder / "osi-schema.json").read_text()))
    paths = sorted(folder.glob("*examples/*.yaml"))
    assert len(paths) == 9
    for path in paths:
        converted = import_osi(Document.read(path))
        model = grainwise.parse_model(converted.output_yaml)
        assert converted.input_validation.to_dict()["schema_valid"]
        names = [metric["name"] for metric in read_yaml(path)["semantic_model"][0].get("metrics", ())]
        assert set(names) <= {*model.measures, *model.metrics}, path
        for name in names:
            assert model.compile({"select": {"measures": [name]}}).sql
        exported = model.to_osi(version="0.2.0.dev0").output_yaml
        validator.validate(yaml.safe_load(exported))
        assert meaning(grainwise.parse_osi(exported)) == meaning(model), path
    for path in MODELS:
        validator.validate(yaml.safe_load(grainwise.load_model(path).to_osi(version="0.2.0.dev0").output_yaml))


def test_the_command_converts_both_ways(tmp_path, shop):
    assert cli_inside("convert", "obml-to-osi", SHOP_MODEL, "-o", tmp_path / "shop.osi.yaml").returncode == 0
    done = cli_inside("convert", "osi-to-obml", tmp_path / "shop.osi.yaml")
    assert meaning(grainwise.parse_model(done.stdout)) == meaning(shop)


def test_a_decimal_metric_is_not_rounded(shop_db):
    model = grainwise.parse_osi(
        shop_osi() | {"metrics": [field("tiny", "SUM(line.amount) / 1000000", datatype="Decimal")]}
    )
    [(tiny,)] = shop_db.query(model, "SELECT tiny").rows
    assert 0 < tiny != round(tiny, 2)


@pytest.mark.parametrize(
    ("text", "reason"), [("SUM(1) / SUM(line.amount)", "could count the rows of"), ("SUM(total)", "is a metric")]
)
def test_what_could_read_the_wrong_rows_is_left_out(text, reason):
    document = shop_osi() | {"metrics": [field("total", "SUM(line.amount)"), field("doubtful", text)]}
    document["datasets"].append({"name": "stock", "source": "stock", "fields": [field("on_hand")]})
    model = grainwise.parse_osi(document)
    assert "doubtful" not in (*model.measures, *model.metrics)
    assert any(reason in problem.message for problem in model.warnings)


FORMS = {
    "DATEDIFF(month, DATE '2024-01-31', DATE '2024-02-01')": 1,
    "DAY(DATEADD(day, qty - qty + 7, DATE '2024-01-01'))": 8,
    "DAYOFYEAR(DATE '2024-02-01')": 32,
    "EXTRACT(DAYOFWEEK FROM DATE '2024-01-07')": 7,
    "DATE_PART('month', TO_DATE('2024-03-05'))": 3,
    "HOUR(TIMESTAMP '2024-03-05 10:00:00')": 10,
    "CAST(2.6 AS INTEGER)": 3,
    "CAST('1.25' AS DECIMAL) * 4": 5,
    "LENGTH(CAST(qty - qty + 12 AS VARCHAR))": 2,
    "TRUNC(2.99, 0)": 2,
    "LENGTH(LTRIM(' a ')) + LENGTH(RTRIM('  a '))": 5,
    "IFF(NULL IS DISTINCT FROM 1 AND NULL IS NOT DISTINCT FROM NULL, 1, 0)": 1,
    "IFF('Rye' NOT ILIKE 'r%', 1, 0)": 0,
    "IFF(CURRENT_TIMESTAMP > TIMESTAMP '2020-01-01 00:00:00', 1, 0)": 1,
    "NVL2(NULL, 1, 2) + NVL2(qty, 10, 20)": 12,
    "ZEROIFNULL(NULLIFZERO(qty - qty))": 0,
    "IFF(REGEXP_LIKE('granary', '^g.*y$') AND CONTAINS('granary', 'nar'), 1, 0)": 1,
}


def test_the_required_functions_run(shop_db):
    model = grainwise.parse_osi(shop_osi(*(f"MAX({form} + 0 * line.qty)" for form in FORMS)))
    [row] = shop_db.query(model, {"select": {"measures": [f"m{n}" for n in range(len(FORMS))]}}).rows
    assert dict(zip(FORMS, row, strict=True)) == FORMS


def test_version_0_3_has_portable_sql_and_metrics_in_datasets(shop_db):
    osi = shop_osi("SUM(line.amount) / COUNT(DISTINCT orders.order_id)", "COUNT(DISTINCT orders.order_id)")
    osi["version"] = "0.3.0.dev0"
    line, orders = osi["datasets"]
    line["metrics"] = [{"name": "total", "expression": {"sql": "SUM(amount)", **sql("nonsense", "TABLEAU")}}]
    orders["metrics"] = [{"name": "total", "expression": {"sql": "COUNT(*)"}}]
    line["nonportable_extensions"] = [{"vendor_name": "ACME", "data": {"tier": 1}}]
    osi["metrics"] += [{"name": "each", "expression": {"sql": "AGG(line.total) / AGG(orders.total)"}}]
    converted = import_osi(osi)
    assert not converted.warnings and converted.input_validation.to_dict()["schema_valid"]
    model = grainwise.parse_model(converted.data)
    [(m0, each, m1, count)] = shop_db.query(model, 'SELECT m0, "each", m1, "orders.total"').rows
    assert (m0, m1) == (each, count)
    exported = model.to_osi().data
    assert exported["version"] == "0.3.0.dev0" and exported["metrics"][0]["expression"].keys() == {"sql"}
    assert line["nonportable_extensions"][0] in exported["datasets"][0]["nonportable_extensions"]


@pytest.mark.parametrize("version", ["0.2.0.dev0", "0.1.1"])
def test_older_versions_can_be_written(shop, version):
    exported = shop.to_osi(version=version).data
    assert exported["version"] == version and "datasets" in exported["semantic_model"][0]
    assert meaning(grainwise.parse_osi(exported)) == meaning(shop)
