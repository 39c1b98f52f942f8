"""Says in plain words which rows each value is computed over, and which joins were chosen."""

from __future__ import annotations

from collections.abc import Iterator

from grainwise.catalog.graph import Step
from grainwise.model.elements import SemanticModel
from grainwise.problems import listed


def explain(model: SemanticModel, measures: dict[str, list[str]], steps: dict[str, dict[Step, None]]) -> Iterator[str]:
    """The lines of the explanation. `measures` and `steps` are by home."""
    for home, followed in steps.items():
        if home not in measures and not followed:
            continue
        names = measures.get(home)
        if names:
            yield f"{listed(names)} {'reads' if len(names) == 1 else 'read'} the rows of {home!r}."
        else:
            yield f"Rows of {home!r}."
        yield from (f"  {_step(model, step, home)}" for step in followed)


def _step(model: SemanticModel, step: Step, home: str) -> str:
    link = step.link
    on = " and ".join(f"{step.start}.{a} {symbol} {step.end}.{b}" for a, symbol, b in step.conditions) or "its array"
    others = [
        o.path_name for o in model.objects[link.source].links if o.target == link.target and o.secondary and o.path_name
    ]
    which = ""
    if link.secondary:
        which = f", the join {link.path_name!r}"
    elif others:
        which = f", the primary join rather than {listed(others, 'or')}"
    if not step.to_one:
        effect = f"each row of {home!r} counts once per group"
    else:
        effect = "rows without a match are dropped" if step.required else "rows without a match are kept under NULL"
    return f"{step.start} -> {step.end}, {step.cardinality} on {on}{which}: {effect}."
