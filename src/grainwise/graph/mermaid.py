"""Mermaid diagrams. Names appear only inside quotes, with whatever Mermaid would act on written as a code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, get_args

from grainwise.catalog.graph import Link
from grainwise.model.elements import DataObject, SemanticModel
from grainwise.model.lineage import Lineage
from grainwise.problems import Error, unknown

Theme = Literal["default", "dark", "forest", "neutral", "base"]
THEMES = get_args(Theme)

# Mermaid takes any line with "direction LR" in it for a setting, quoted or not.
_ACTIVE = re.compile(r"""["#%&<>\\`;\x00-\x1f\x7f\u2028\u2029]|(?<=direction)\s""", re.IGNORECASE)
_SHAPES = {"data_object": "[({})]", "dimension": "([{}])", "metric": "[[{}]]", "rule": "{{{{{}}}}}", "query": "(({}))"}


def entity_diagram(model: SemanticModel, show_columns: bool = True, theme: str = "default") -> str:
    """Data objects and their joins. A secondary join is dotted."""
    if theme not in THEMES:
        raise Error(unknown("UNKNOWN_THEME", "theme", theme, THEMES))
    lines = [] if theme == "default" else [f"%%{{init: {{'theme': '{theme}'}}}}%%"]
    lines.append("erDiagram")
    for owner in model.objects.values():
        name = _quoted(owner.name)
        lines += [f"    {name} {{", *_attributes(owner), "    }"] if show_columns else [f"    {name}"]
    lines += [f"    {_relationship(link)}" for link in model.links]
    return "\n".join(lines) + "\n"


def flowchart(lineage: Lineage) -> str:
    lines = ["flowchart LR"]
    names = {node.id: f"n{index}" for index, node in enumerate(lineage.nodes)}
    for node in lineage.nodes:
        text = f"{node.name} ({node.detail})" if node.detail and node.kind != "column" else node.name
        lines.append(f"    {names[node.id]}{_SHAPES.get(node.kind, '[{}]').format(_quoted(text))}")
    for edge in lineage.edges:
        label = ", ".join(filter(None, (edge.label, edge.path_name)))
        lines.append(f"    {names[edge.source]} -->{label and f'|{_quoted(label)}|'} {names[edge.target]}")
    return "\n".join(lines) + "\n"


def fenced(diagram: str) -> str:
    return f"```mermaid\n{diagram}```\n"


def _attributes(owner: DataObject) -> Iterator[str]:
    foreign = {name for link in owner.links for name in link.columns_from}
    for name, column in owner.columns.items():
        word = re.sub(r"[^A-Za-z0-9_\u00c0-\u1fff\u3040-\ud7ff]", "_", name)
        if re.match(r"\d|(pk|fk|uk)\b", word, re.IGNORECASE | re.ASCII):
            word = f"_{word}"
        keys = ", ".join(key for key, names in (("PK", owner.primary_key), ("FK", foreign)) if name in names)
        spelt = "" if word == name.replace(" ", "_") else _quoted(name)
        yield "        " + " ".join(filter(None, (column.spec.abstract_type, word, keys, spelt)))


def _relationship(link: Link) -> str:
    near = "|o" if link.kind == "one-to-one" else "}o"
    far = "o{" if link.kind == "many-to-many" else "||" if link.required or link.kind == "nested" else "o|"
    label = link.path_name or ", ".join(link.columns_from) or "nested in"
    line = ".." if link.secondary else "--"
    return f"{_quoted(link.source)} {near}{line}{far} {_quoted(link.target)} : {_quoted(label)}"


def _quoted(text: str) -> str:
    return '"' + _ACTIVE.sub(lambda found: f"#{ord(found[0])};", text) + '"'
