import ast
import re
import subprocess
import sys

from tests.support import ROOT, SHOP_DATA, SHOP_MODEL

LAYERS = """limits problems codes memo environment catalog names sql model languages db planner guard discovery graph
service api demo front __main__""".split()
SERVICE_PARTS = """settings logs reference arrow results source models workspace server query explain changes search selftest raw_sql
    charts""".split()
PACKAGE = ROOT / "src" / "grainwise"


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in ((prefix + alias.name).split(".") for alias in node.names):
                if parts[0] == "grainwise" and parts[1:] != ["__version__"]:
                    yield parts[1] if parts[1:] and parts[1] in LAYERS else "api"


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if layer != "__init__":
            allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - ({"db"} if layer == "planner" else set())
            assert set(imported_layers(path)) <= allowed, path


def test_imports_point_one_way_within_the_service():
    for path in set((PACKAGE / "service").rglob("*.py")) - {PACKAGE / "service" / "__init__.py"}:
        part = path.relative_to(PACKAGE).parts[1].removesuffix(".py")
        imported = re.findall(r"grainwise\.service(?:\.| import )(\w+)", path.read_text(encoding="utf-8"))
        assert set(imported) <= set(SERVICE_PARTS[: SERVICE_PARTS.index(part) + 1]), path


def test_one_module_reads_the_environment():
    reading = re.compile(r"os\.(getenv|environ(?!\.setdefault))")
    readers = [path.name for path in PACKAGE.rglob("*.py") if reading.search(path.read_text(encoding="utf-8"))]
    assert readers == ["environment.py"]


def test_a_query_loads_no_web_mcp_or_rdf_library():
    script = f"""
import sys, grainwise
grainwise.connect({str(SHOP_DATA)!r}).query(grainwise.load_model({str(SHOP_MODEL)!r}), "{{select: {{measures: [Paid]}}}}")
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "duckdb" in loaded
    assert not loaded & {
        "mcp",
        "fastapi",
        "starlette",
        "uvicorn",
        "httpx2",
        "rdflib",
        "pyoxigraph",
        "sqlglot",
        "pyarrow",
    }


def test_compiling_at_the_command_line_loads_nothing_that_runs_a_query():
    script = f"""
import gc, sys
from grainwise.front.cli import main
sys.argv[1:] = ["compile", "-m", {str(SHOP_MODEL)!r}, "{{select: {{measures: [Paid]}}}}"]
assert main() == 0 and gc.isenabled()
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "grainwise.service.query.compiling" in loaded
    assert not loaded & {"duckdb", "sqlglot", "grainwise.service.query.running"}


def test_no_module_keeps_a_table_on_the_side():
    kept = re.compile(r"^\w+(: .*)? = (WeakKeyDictionary|WeakValueDictionary|Memo|LRUCache|TTLCache)\(", re.MULTILINE)
    assert [path.name for path in PACKAGE.rglob("*.py") if kept.search(path.read_text(encoding="utf-8"))] == []


def test_the_glossary_is_short_and_each_rule_shows_a_before_and_an_after():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    glossary = page.partition("## Glossary")[2].partition("\n## ")[0]
    assert 0 < glossary.count("\n| ") - 1 <= 25
    openings = {
        path.stem: ast.get_docstring(ast.parse(path.read_text(encoding="utf-8")))
        for path in (PACKAGE / "planner" / "optimise").glob("[a-z]*.py")
    }
    assert [name for name, text in openings.items() if "Before:" not in text or "After:" not in text] == []
