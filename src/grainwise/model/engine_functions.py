"""Which of an engine's own functions are known to read no table."""

from __future__ import annotations

import re

from grainwise import environment
from grainwise.model.elements import SemanticModel
from grainwise.problems import Error
from grainwise.sql.functions import PURE_BUILT_INS


def harmless_functions() -> frozenset[str]:
    """The only ones that a client's model may call, or any query under a row policy."""
    return PURE_BUILT_INS | {name.lower() for name in environment.setting("GRAINWISE_ALLOW_FUNCTIONS")}


def refuse_unknown_functions(model: SemanticModel, sql: str) -> None:
    """A macro can hold a sub-select, and `query_to_xml` runs one. No row policy would reach either."""
    if not (model.visible and model.engine_functions):
        return
    for name in sorted(model.engine_functions - harmless_functions()):
        if re.search(rf"(?<!\w){re.escape(name)}\(", sql, re.IGNORECASE):
            message = f"This query calls {name}(), which may read rows that you may not see."
            raise Error.of("ACCESS_DENIED", message, "If it reads no table, list it in GRAINWISE_ALLOW_FUNCTIONS.")
