"""The sets of tools, and what a client is told of each when it connects."""

from typing import Literal

ToolSet = Literal["semantic", "database", "core"]
Offered = Literal["all", ToolSet]

_SEMANTIC = (
    "Answers business questions from a semantic model, with joins chosen so that no row is counted twice. "
    "Call describe_model to learn the names, or find_artefacts on a large model, then execute_query. "
    "If no model is loaded, call load_model first. Leave model_id out while there is only one model."
)
_DATABASE = (
    "Explores a database and runs read-only SQL, which is checked for traps first. Give a question to "
    "graphrag_query_context for its tables, joins and values, then run execute_sql_query."
)
_CORE = (
    "Answers business questions from a database. Call describe_model for the names (on a large database, "
    "graphrag_query_context with the question), then execute_query. Tell the user of any warning."
)
_ALL = (
    f"{_CORE} Use search_values if you are unsure how a value is spelt, extend_model if a join is missing, and "
    "execute_sql_query only for what the model lacks. For why a number changed, call explain_change. "
    "Other tools explore the database and its ontology, and load, check and explain models."
)


def instructions(offered: str) -> str:
    return {"database": _DATABASE, "all": _ALL, "core": _CORE}.get(offered, _SEMANTIC)
