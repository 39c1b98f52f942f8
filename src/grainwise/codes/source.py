"""The codes of databases, files and workspaces."""

from grainwise.codes.code import Code

CODES = {
    "AMBIGUOUS_VALUE": Code("A file's value or row could be read in two ways. Save it as the hint says."),
    "CACHE_UNAVAILABLE": Code("The cache folder cannot be written. Free some space, or set GRAINWISE_CACHE_DIR."),
    "DATABASE_EXPLAIN_FAILED": Code("The query compiles, but the database gave no plan. Run it to see why."),
    "DATASOURCE_COLUMN_MISSING": Code("The table has no such column. Correct the column's code."),
    "DATASOURCE_PROBE_FAILED": Code("A data object's table or sql cannot be read. The message says why."),
    "DATASOURCE_TABLE_MISSING": Code("The database has no such table. Correct the object's code, schema or database."),
    "DATASOURCE_TYPE_MISMATCH": Code("A column's declared type differs from the database's. Correct its abstractType."),
    "DATASOURCE_UNAVAILABLE": Code(
        "The database cannot be opened or reached. Check its address and the credentials.",
        http=503,
        sqlstate="58000",
        tool_error="connection",
    ),
    "DATASOURCE_UNSUPPORTED_DIALECT": Code("The connected database does not speak that dialect. Leave dialect out."),
    "DATASOURCE_VALUE_MISMATCH": Code("A stored value does not fit its column's abstractType. Correct either."),
    "DRIVER_MISSING": Code(
        "An optional package is not installed. The hint has the command.", http=503, tool_error="connection"
    ),
    "EXECUTION_ERROR": Code(
        "The database refused the statement. The message has its words.",
        http=502,
        sqlstate="58000",
        tool_error="database",
    ),
    "FILE_CAVEAT": Code("Part of a file was left out or read by a guess. Check that against the file."),
    "FILE_EXISTS": Code("A file would be overwritten, and was left as it is."),
    "FILE_NOT_FOUND": Code("There is no such file. Check the path."),
    "FILE_NOT_READABLE": Code("A file is damaged, empty, or not text in the expected encoding."),
    "FILE_NOT_WRITABLE": Code("A file cannot be written. Check the folder and its rights."),
    "INVALID_CONNECTION": Code(
        "A database's URL or settings are incomplete or malformed.", http=503, tool_error="connection"
    ),
    "INVALID_IRI": Code("An IRI must be absolute, such as http://example.com/sales.", tool_error="rdf"),
    "INVALID_SPARQL": Code("The SPARQL query does not parse, or passes a limit.", http=400, tool_error="rdf"),
    "INVALID_TURTLE": Code("The ontology does not parse, declares nothing, or passes a limit.", tool_error="rdf"),
    "JOIN_TYPE_MISMATCH": Code(
        "A join compares text with another type, so rows could repeat. Cast one side in a computed column."
    ),
    "PERIOD_MISSING": Code(
        "A measure would skip a row for which an asOf join finds no period. Add the period, or leave the row out.",
        sqlstate="23503",
    ),
    "SNAPSHOTS_ADDED_UP": Code(
        "A sum or a count would take the same things from several files. Group by the file, or filter to one."
    ),
    "PERIODS_OVERLAP": Code(
        "An asOf join would find two rows, as their periods overlap. Correct them.", sqlstate="23505"
    ),
    "KEY_NOT_UNIQUE": Code(
        "A key that the answer relies on repeats in the data. Remove the repeats, or correct the join.",
        sqlstate="23505",
    ),
    "LIMIT_EXCEEDED": Code("A workbook is too large to read. Trim it, or save its sheets as CSV files."),
    "NOTHING_TO_DRAFT": Code("The source has no table that can be read."),
    "NO_DATA_SOURCE": Code("No database is named, or several are. Name one.", http=503, tool_error="connection"),
    "NO_JOIN_PATH": Code("No chain of keys joins the two tables."),
    "ORPHAN_ROWS": Code("Some rows refer to a parent that does not exist. Check the data."),
    "PATH_NOT_ALLOWED": Code(
        "A path lies outside the folder that may be read. Send the content instead.", tool_error="security"
    ),
    "QUERY_CANCELLED": Code(
        "The query was cancelled by its caller.", http=503, sqlstate="57014", tool_error="database"
    ),
    "QUERY_TIMEOUT": Code(
        "The query ran past its time limit. Filter it further, or raise the limit.",
        http=504,
        sqlstate="57014",
        tool_error="database",
    ),
    "QUESTION_TOO_LONG": Code("The question passes the limit of characters. Shorten it."),
    "SPARQL_NOT_ALLOWED": Code("Only SPARQL that reads the local graph can run.", http=400, tool_error="security"),
    "TABLE_NOT_READ": Code(
        "The draft leaves out what it could not read of a table. Check the rights to it, or the file."
    ),
    "TABLE_UNREADABLE": Code("A table exists, but cannot be read. The message says why.", tool_error="data"),
    "UNKNOWN_DATABASE": Code(
        "The request names a database that does not exist. Use one of the suggested names.", sqlstate="3D000"
    ),
    "UNKNOWN_FILE": Code("The request names a file that does not exist. Use one of the suggested names."),
    "UNKNOWN_RELATIONSHIP": Code("No link is known from that column. Name the table to test one against."),
    "UNKNOWN_SCHEMA": Code("The request names a schema that does not exist. Use one of the suggested names."),
    "UNKNOWN_TABLE": Code("The request names a table that does not exist. Use one of the suggested names."),
    "UNSUPPORTED_DIALECT": Code(
        "The dialect is unknown, or is not that of the connected database.", http=400, tool_error="connection"
    ),
    "WORKSPACE_BUSY": Code("Another process holds the workspace. Try again."),
    "WORKSPACE_FULL": Code("The workspace is at one of its limits. Remove something first."),
    "WORKSPACE_UNAVAILABLE": Code("The workspace's folder cannot be used. Set OUTPUT_DIR to one that can be written."),
    "WORKSPACE_UNREADABLE": Code(
        "A file of the workspace is gone, damaged or of a later format. Save or load it again."
    ),
    "WRITE_OPERATION_REJECTED": Code("Only a single SELECT can run.", sqlstate="25006", tool_error="security"),
}
