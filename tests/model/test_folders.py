import json

import jsonschema
import pytest
import yaml

import grainwise
from grainwise.model.writing import to_yaml
from tests.support import SHOP_DATA, SHOP_MODEL, cli_inside
from tests.support.serving import served, until

SALE = "dataObjects: {Sale: {code: sale, columns: {tenant: {}, amount: {abstractType: int}}}}"
POLICY = "access: {rows: [{dataObject: Sale, column: tenant, attribute: tenant}]}"
TOTAL = {"select": {"measures": ["Total"]}}


def total(aggregation="sum", column="amount"):
    return f'measures:\n  Total: {{aggregation: {aggregation}, expression: "{{[Sale].[{column}]}}"}}\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_model_split_into_a_file_for_each_element_is_the_same_model(tmp_path, shop):
    files = {".git/x.yaml": "[", "obml.schema.json": "[]", "empty.yml": "# later", "README.md": "Shop"}
    for section, value in shop.to_dict().items():
        parts = [{name: item} for name, item in value.items()] if isinstance(value, dict) else [value]
        files |= {f"{section}/{n}.yaml": to_yaml({section: part}) for n, part in enumerate(parts)}
    folder = write(tmp_path / "Web-Shop", files)
    assert grainwise.load_model(folder).to_dict() == shop.to_dict()
    query = ["--db", SHOP_DATA, "SELECT Category, Shipping"]
    assert (
        cli_inside("query", "-m", folder, *query).stdout == cli_inside("query", "-m", SHOP_MODEL, *query).stdout != ""
    )
    assert cli_inside("validate", folder).returncode == 0


def test_a_problem_names_its_own_file_and_a_name_is_defined_once(tmp_path):
    write(tmp_path, {"a.yaml": SALE, "b.yaml": "measures: {N: {expression: '{[Sale].[amount]}'}}"})
    write(tmp_path, {"c.yaml": total(column="amuont")})
    with pytest.raises(grainwise.Error, match=r"c\.yaml:2:\d+: UNKNOWN_COLUMN"):
        grainwise.load_model(tmp_path)
    write(tmp_path, {"c.yaml": total(), "d.yaml": total("max")})
    with pytest.raises(
        grainwise.Error, match=r"d\.yaml:2:3: DUPLICATE_DEFINITION: 'Total' is also defined at \S+c\.yaml:2"
    ):
        grainwise.load_model(tmp_path)


def test_a_folder_inherits_from_a_folder_and_every_policy_is_kept(tmp_path):
    other = POLICY.replace("attribute: tenant", "attribute: team")
    write(tmp_path, {"base/a.yaml": SALE, "base/p.yaml": POLICY, "base/q.json": json.dumps(yaml.safe_load(other))})
    write(tmp_path, {"sales/in/main.yaml": "inherits: ../../base\nextends: [../m.yaml]", "sales/m.yaml": total()})
    write(tmp_path, {"one.yaml": f"inherits: base\n{total()}"})
    for name in ("sales", "one.yaml"):
        model = grainwise.load_model(tmp_path / name)
        assert "Total" in model.measures and len(model.to_dict()["access"]["rows"]) == 2


def test_a_server_reloads_and_keeps_the_last_good_model(tmp_path, caplog):
    write(tmp_path, {"data/sale.csv": "tenant,amount\na,1\nb,5\n", "base/a.yaml": SALE})
    folder = write(tmp_path / "sales", {"main.yaml": "inherits: ../base", "m.yaml": total()})
    with served(tmp_path / "data", folder, env={"GRAINWISE_ATTRIBUTES": '{"tenant": "a"}'}) as api:

        def answer():
            return float(api.ask("/v1/query/execute", TOTAL)["rows"][0][0])

        assert answer() == 6
        write(folder, {"m.yaml": total("max")})
        until(lambda: answer() == 5, 20)
        write(folder, {"m.yaml": total(column="amuont")})
        until(lambda: "amuont" in caplog.text, 20)
        assert answer() == 5 and "grainwise_faulty_models 1.0" in api.ask("/metrics")
        write(folder, {"m.yaml": total()})
        until(lambda: answer() == 6, 20)
        write(tmp_path, {"base/policy.yaml": POLICY})
        until(lambda: answer() == 1, 20)
        assert not api.ask("/v1/query/execute", TOTAL)["sql"]


def test_half_of_a_save_is_not_taken_up(tmp_path):
    whole = f"{SALE}\n{total()}{POLICY}"
    file = write(tmp_path, {"m.yaml": whole}) / "m.yaml"
    with served(None, file, env={"GRAINWISE_RELOAD": "false"}) as api:
        for text in (whole.removesuffix(POLICY), whole):
            file.write_text(text)
            api.host.reload()
            assert api.host.preloaded["m"].spec.access


def test_the_schema_takes_a_part_of_a_model_and_explains_its_keys():
    schema = json.loads(cli_inside("schema").stdout)
    check = jsonschema.Draft202012Validator(schema)
    assert check.is_valid(yaml.safe_load(total())) and not check.is_valid(yaml.safe_load(total("sun")))
    assert "repeats" in schema["$defs"]["MeasureSpec"]["properties"]["allowFanOut"]["description"]
    assert [key for key, entry in schema["properties"].items() if "description" not in entry] == []
