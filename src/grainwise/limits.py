"""Every fixed limit, as docs/limits.md lists them. Each leaves room for a model of 1,000 tables and 10,000 measures."""

DOCUMENT_CHARACTERS = 20_000_000
DOCUMENT_NODES = 2_000_000
"""Counted with YAML aliases expanded."""
DOCUMENT_DEPTH = 64
MODEL_FILES = 20_000
"""In a model's folder."""
EXTENDS_DEPTH = 5
EXPRESSION_DEPTH = 200
"""Counted with the columns or metrics it refers to written out."""
EXPRESSION_NODES = 20_000
EXPRESSION_BRACKETS = 40
DEFINITION_DEPTH = 40
"""Columns, metrics or rules built on one another."""
QUERY_COLUMNS = 1_000
CUBE_DIMENSIONS = 8
PLANNED_VALUES = 20_000
"""Measures and metrics in one query, each counted once for every grain, filter and period that it is needed at."""
STACKED_COLUMNS = 100_000
"""The columns of all the parts that one query stacks with UNION ALL."""
PROBLEMS = 200
"""How many problems one error lists."""

MODELS_IN_MEMORY = 128
"""Others are read from the store again when they are next used."""
KEPT_RESULTS = 50
KEPT_BYTES = 64 * 2**20
"""Of one session's results, and likewise of its charts."""
OBSQL_CHARACTERS = 1_000_000
OBSQL_DEPTH = 30
"""Brackets within brackets."""
OBSQL_RELATIONS = 500
OBSQL_SECONDS = 10
REREAD_TOKENS = 200_000
ADDITIONS = 50
DATE_RANGE_SECONDS = 2
RULE_SAMPLE_ROWS = 10_000
EXPECTED_ROWS = 10_000
"""Of one example's `expect`, and of each answer that `diff` compares."""
DIFF_QUESTIONS = 5_000
LISTED_VALUES = 200
"""How many values one value search returns."""
FUZZY_VALUES = 10_000
"""The most values of a dimension that are searched for near misses."""

QUESTION_CHARACTERS = 4_000
SEARCH_RESULTS = 200
"""The most tables, columns or hits that one search may ask for."""
INDEXED_VALUES = 1_000
"""A column with more distinct values than this is not searched by value."""
INDEXED_VALUE_CHARACTERS = 80
SAMPLED_ROWS = 1_000_000
"""How far into a table its values are looked for."""
INFERRED_FOR_SEARCH = 2_000
"""On more tables than this, a search waits for no keys to be tested on the data, and the guard only for its own."""
DRAFTED_FOR_SEARCH = 1_000
"""On more tables than this, neither a search nor the guard waits for a model to be drafted."""
SAMPLING_SECONDS = 3
"""Spent on values when the search index is built. Tables left over are read when a question first leads to them."""

OSI_EXPRESSION_CHARACTERS = 100_000
DBT_MANIFEST_CHARACTERS = 500_000_000
SPARQL_CHARACTERS = 100_000
SPARQL_SECONDS = 30
SPARQL_ROWS = 10_000
SPARQL_REPLY_BYTES = 32 * 2**20
SPARQL_MEMORY_BYTES = 2 * 2**30
"""For each process that runs SPARQL."""
SPARQL_PROCESSES = 4
PROFILE_ROWS = 100_000
"""The rows of a table that discovery profiles."""
PROFILE_TOTAL_ROWS = 5_000_000
"""Among many tables, each gets its share of this instead, but at least a thousand."""
UNASKED_BYTES = 1_000_000_000
"""What BigQuery may bill for one statement that nobody asked for: a profile, a probe or a sample."""
PROFILE_SCAN_ROWS = 100_000_000
"""Discovery reads no further than that in a table larger than this."""
PROFILE_SECONDS = 120
"""After this, discovery starts no further statement, and reports the tables that it did not reach."""
ONTOLOGY_CHARACTERS = 50_000_000
KNOWLEDGE_BYTES = 20 * 2**20
"""Of the triples that one caller has added to one workspace."""
SAVED_MODELS = 1_000
NAME_CHARACTERS = 200
"""Of a saved model's name, or a business name."""
NOTE_CHARACTERS = 4_000
NOTES = 50
"""On one table or column."""
REVIEWED_NAMES = 200
"""Of each kind, in one list of cryptic names."""
SAMPLE_ROWS = 100
SAMPLE_CELL_CHARACTERS = 500
WORKBOOK_BYTES = 2_000_000_000
"""A workbook, unpacked."""
TRAVELLING_ROWS = 20_000
"""Of a local table that is sent to a server inside a statement."""
TRAVELLING_CHARACTERS = 8_000_000
SHEET_CELLS = 100_000_000
"""From a sheet's first cell to its last, empty ones included."""
SPARSE_SHEET_CELLS = 10_000_000
"""The same, where nearly all are empty."""
USUAL_ROWS = 1_000
"""For a query without a limit over REST, unless QUERY_DEFAULT_LIMIT is set."""
AGENT_ROWS = 10_000
"""The same for an agent, who reads them a page at a time."""
WORKBENCH_BYTES = 32_000_000
"""The questions, edited models and drafts that one caller keeps."""
WHY_CELLS = 6_000
"""The rows of one statement of a search for why a number changed."""
WHY_DIMENSIONS = 40
"""How many dimensions it searches."""
WORKBENCH_ROWS = 5_000
"""What the workbench shows of a query without a limit."""
REPLY_ROWS = 100_000
"""Whatever limit a query sets."""
PAGE_CHARACTERS = 20_000
"""Of rows, in one reply to an agent."""
BODY_BYTES = 2**20
MODEL_BODY_BYTES = 5 * 2**20
"""Of a request that can carry a model."""
BODY_SECONDS = 30
UNREAD_SECONDS = 30
"""A client that takes nothing of its reply for so long is dropped."""
UNREAD_BYTES = 256 * 2**20
"""A caller with more than this of replies unread can ask nothing more."""
CONNECTIONS = 1_000
SESSION_METADATA_ENTRIES = 50
SESSION_METADATA_CHARACTERS = 1_000
KEY_CHARACTERS = 32
KEY_DISTINCT_CHARACTERS = 10
"""The least that an API key has."""


SQL_CHARACTERS = 1_000_000
SQL_ATTRIBUTES = 30_000
"""The columns and expressions of one checked statement, with its CTEs and views written out."""
SQL_ROWS = 5_000
"""The most rows that `execute_sql_query` returns."""
PROBED_ROWS = 50_000_000
"""A larger table is not read for the sake of a warning."""
CHART_ROWS = 20_000
CHART_CATEGORIES = 500
"""Along one axis."""
CHART_SERIES = 40
PGWIRE_ARRIVALS = 256
"""Connections that have not logged in yet. One more drops the oldest."""
PGWIRE_LOGIN_BYTES = 32_768
PGWIRE_MESSAGE_BYTES = 4 * OBSQL_CHARACTERS
PGWIRE_PREPARED_BYTES = 8_000_000
"""The prepared statements of one connection, each counted as its text and 1,000 more."""
PGWIRE_CURSORS = 32
FLIGHT_MESSAGE_BYTES = 4 * OBSQL_CHARACTERS
FLIGHT_WAITING_BYTES = 2**31
"""The answers that have been computed and not yet fetched. One caller gets half."""
FLIGHT_TICKET_SECONDS = 60
SPOOLED_BYTES = 2**30
"""One result on its way to a PostgreSQL or Flight client."""
