"""The two sets of tools. A call gives its text, and its rows if it ran a query."""

import json
from contextlib import suppress

import psycopg

COLUMNS = """
SELECT nullif(table_schema, 'public'), table_name, string_agg(column_name || ' ' || udt_name, ', ' ORDER BY ordinal_position)
FROM information_schema.columns WHERE table_schema NOT IN ('pg_catalog', 'information_schema') GROUP BY 1, 2 ORDER BY 1, 2
"""  # noqa: E501


class Core:
    """A client's session with `grainwise mcp --tools core`."""

    def __init__(self, session, instructions):
        self.session = session
        self.instructions = instructions

    async def tools(self):
        tools = (await self.session.list_tools()).tools
        lines = [f"{tool.name} {json.dumps(tool.input_schema)}\n{tool.description}" for tool in tools]
        return "\n\n".join([self.instructions, *lines])

    async def call(self, tool, arguments):
        reply = await self.session.call_tool(tool, arguments)
        text = "\n".join(block.text for block in reply.content if block.type == "text")
        if reply.is_error or tool not in ("execute_query", "execute_sql_query"):
            return text, None
        if text.startswith("{"):
            return text, json.loads(text).get("rows")
        lines = [line for line in text.split("\n")[1:] if line and not line.startswith("# ")]
        return text, [[_value(cell) for cell in line.split("\t")] for line in lines]


def _value(cell):
    with suppress(ValueError):
        return json.loads(cell)
    return cell


class Bare:
    """A read-only connection, with the shortest replies that say as much."""

    def __init__(self, connection):
        self.connection = connection
        connection.execute("SET default_transaction_read_only = on; SET statement_timeout = '30s'")

    async def tools(self):
        return 'schema {}\nThe tables, with their columns.\n\nquery {"sql": "string"}\nRun one PostgreSQL SELECT.'

    async def call(self, tool, arguments):
        if tool == "schema":
            tables = self.connection.execute(COLUMNS)
            return "\n".join(f"{'.'.join(filter(None, name))}: {columns}" for *name, columns in tables), None
        if tool != "query" or "sql" not in arguments:
            return await self.tools(), None
        try:
            cursor = self.connection.execute(arguments["sql"])
            rows = cursor.fetchall()
        except psycopg.Error as error:
            return str(error), None
        names = [column.name for column in cursor.description]
        lines = ["\t".join("null" if cell is None else str(cell) for cell in row) for row in (names, *rows)]
        return "\n".join(lines), rows
