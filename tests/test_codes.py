"""The registry holds every code that the source raises, and no other."""

import ast
import re
from functools import cache

from grainwise import codes, environment
from grainwise.service.settings import Settings
from tests.support import ROOT
from tests.support.mcp import agent

CODE = re.compile(r"[A-Z]{2,}(_[A-Z0-9]+)+|OVERLOADED")
RAISERS = {"of", "Problem", "error", "warn", "warning", "unknown", "refuse", "missing", "named", "dimension", "object"}
PUT_TOGETHER = {
    *(f"{kind}_UNKNOWN_TIME_DIMENSION" for kind in ("CUMULATIVE", "POP", "WINDOW")),
    *(f"PARENT_HAS_{key}" for key in ("EXTENDS", "INHERITS")),
    *(f"{kind}_CONCEPT_MAPPING" for kind in ("CONFLICTING", "DUPLICATE")),
    *(f"INVALID_RULE_{key}" for key in ("GRAIN", "TYPE")),
}


@cache
def trees():
    paths = (path for path in (ROOT / "src").rglob("*.py") if path.parent.name != "codes")
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}


def codes_in(nodes):
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return set(filter(CODE.fullmatch, texts))


def test_every_code_that_is_raised_is_listed():
    raised = set()
    for path, tree in trees().items():
        # In these layers, every such constant is a code. Elsewhere some are settings or SQL.
        if {"model", "planner"} & set(path.relative_to(ROOT).parts):
            raised |= codes_in(ast.walk(tree))
        for call in ast.walk(tree):
            if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] in RAISERS:
                raised |= codes_in([*call.args, *(keyword.value for keyword in call.keywords)])
    settings = {*environment._SETTINGS, *map(str.upper, Settings.__struct_fields__)}
    assert len(raised) > 250
    assert raised - settings - {"CURRENT_DATE"} - codes.CODES.keys() == set()


def test_every_code_that_is_listed_is_raised():
    named = set().union(*(codes_in(ast.walk(tree)) for tree in trees().values()))
    assert codes.CODES.keys() - named == PUT_TOGETHER


def test_an_agent_is_told_of_each_code_in_whole_sentences():
    with agent() as tools:
        text = tools.ask("get_prompt", "debug_validation").messages[0].content.text
    listed = dict(re.findall(r"^- `(\w+)`: (.*)$", text, re.MULTILINE))
    assert {"POP_UNKNOWN_TIME_DIMENSION", "PARENT_HAS_EXTENDS", "CONFLICTING_CONCEPT_MAPPING", "OVERLOADED"} <= {
        *listed
    }
    assert [code for code, meaning in listed.items() if "…" in meaning or not meaning.endswith(".")] == []
