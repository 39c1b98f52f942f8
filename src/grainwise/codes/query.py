"""The codes of reading and planning a query."""

from grainwise.codes.code import Code

CODES = {
    "AMBIGUOUS_JOIN_PATH": Code(
        "Several facts lead to a field. Select a measure of the one you mean, or use a dimension with via."
    ),
    "AMBIGUOUS_SHARED_DIMENSION": Code("A shared dimension could mean two of its members. Ask for one, or set uses."),
    "AMBIGUOUS_NAME": Code("A name fits several things. Write it in full, in its exact letter case.", sqlstate="42702"),
    "COALESCE_ALIAS_COLLISION": Code("The name given to a coalesce is taken in the model. Choose another."),
    "COALESCE_MISSING_ALIAS": Code("A coalesce needs as, the name of its column."),
    "COALESCE_TOO_FEW_MEMBERS": Code("A coalesce needs two or more dimensions."),
    "COALESCE_TYPE_MISMATCH": Code("A coalesce needs dimensions of one type."),
    "COMPARISON_GRAIN_DIFFERS": Code(
        "A comparison that is meant by a longer period is made day by day. Select a grain."
    ),
    "COMPARISON_WITHOUT_PERIOD": Code(
        "A comparison has no value with no date and no date filter. Select or filter its date."
    ),
    "CUMULATIVE_CONSTRAINT_VIOLATED": Code("asOf has no effect: it is for a cumulative whose date is not selected."),
    "DIMENSIONS_EXCLUDE_INSUFFICIENT": Code("dimensionsExclude needs two or more dimensions."),
    "DIMENSIONS_EXCLUDE_WITH_MEASURES": Code(
        "dimensionsExclude lists what does not occur, so it has no measures, subtotals or fill."
    ),
    "DIMENSION_NOT_APPLIED": Code(
        "A value cannot be split by a dimension. Read it in the rows for all of that dimension.", sqlstate="0A000"
    ),
    "DRAFT_GUESS": Code("The answer rests on guesses of a drafted model. Run grainwise init, and check them."),
    "DUPLICATE_COALESCE_ALIAS": Code("Two coalesces have one name. Rename one."),
    "DUPLICATE_DIMENSION": Code("A dimension is selected twice."),
    "DUPLICATE_MEASURE": Code("A measure or metric is selected twice."),
    "FANOUT_ERROR": Code("An object's rows cannot be told apart, so they could count twice. Give it a primaryKey."),
    "FAN_TRAP_RISK": Code("A row counts in several groups, or once for each child. Do not add the values up."),
    "FILL_GRAIN_NOT_SUPPORTED": Code("fill adds days or longer periods."),
    "FILL_REQUIRES_ONE_TIME_DIMENSION": Code("fill needs exactly one dimension with a time grain."),
    "FILTER_MATCHES_NOTHING": Code("No row has a filter's text. Use one of the suggested values."),
    "VALUES_ALIKE": Code("Values that differ only in case, width or a trailing stop were kept apart."),
    "FILTER_NOT_APPLIED": Code(
        "A selected value cannot reach a filter. Ask for it alone, or set allowPartialFilters.", sqlstate="0A000"
    ),
    "SPLIT_REQUIRED": Code(
        "A measure would mix currencies, units or the like. Group by that dimension, or filter it to one value."
    ),
    "MISSING_PARAMETER": Code("The query reads a parameter that has no default. Set it."),
    "FILTER_ON_CONFORMED_OBJECT": Code(
        "A filter reads both a fact that a measure sums first and another. Split the filter."
    ),
    "GRAIN_FINER_THAN_DECLARED": Code(
        "A row stands for a whole period, which the query would cut through. Use whole periods."
    ),
    "CANNOT_EXPLAIN": Code("That value has no one list of rows, or no date to compare it by. The message says why."),
    "INVALID_CHART": Code("The result's columns do not suit that chart. Choose other columns or another type."),
    "INVALID_CONCEPT_FILTER": Code(
        "The concept, namespace, relation or type to search by is not valid. Use one listed.", http=422
    ),
    "INVALID_FILTER_OPERATOR": Code("A filter's operator is unknown, or does not go with its value or its place."),
    "INVALID_FILTER_VALUE": Code("A filter's value is missing, or is not of the field's type.", sqlstate="22P02"),
    "INVALID_LIMIT": Code("A limit is outside its range. The message gives the range.", tool_error="parameter"),
    "INVALID_LOCALE": Code("There is no such locale. Use a tag such as de or de-CH."),
    "INVALID_METRIC": Code("A metric has no meaning with these dimensions. Select those that the message names."),
    "INVALID_ORDER_BY_POSITION": Code("A position in the order is past the last column.", sqlstate="42P10"),
    "INVALID_RELATIVE_FILTER": Code("A relative filter is malformed, or its field is no date."),
    "INVALID_TEXT": Code("A text holds a NUL or half a surrogate pair, which SQL cannot carry.", sqlstate="22021"),
    "INVALID_TIMEZONE": Code("There is no such time zone. Use an IANA name such as Europe/Berlin.", http=400),
    "INVALID_TIME_GRAIN": Code(
        "There is no such time grain. A fiscal one needs settings.fiscalYearStart.", sqlstate="22023"
    ),
    "JOIN_PATH_ASSUMED": Code("Several facts lead to a field, and the query's own is followed. via names another."),
    "MEASURE_RECOMPUTED": Code("SUM over a sub-select gave the measure at the new grain, not the sum of its rows."),
    "MIXED_RAW_AND_AGGREGATE_MODE": Code("A query lists raw rows or aggregates them, not both.", sqlstate="42803"),
    "NESTED_OBJECT_IN_SUBQUERY": Code("A test for related rows of a nested object needs a primaryKey on its parent."),
    "NESTED_SOURCE_FALLBACK": Code("The engine cannot read arrays, so a nested object is read from its view."),
    "NO_JOIN_PATH_TO_SUBQUERY": Code("No join leads to the subquery's data object. Add one to the model."),
    "PARAMETER_COUNT_MISMATCH": Code(
        "The placeholders and the values given for them differ in number.", sqlstate="08P01"
    ),
    "QUERY_TOO_COMPLEX": Code("The query is too large to plan. Ask for fewer values or subtotals at once."),
    "RAW_FIELD_INVALID_REF": Code("A raw field is written Object.Column."),
    "RAW_FIELD_UNKNOWN_COLUMN": Code(
        "In select.fields, the object has no such column. Use one of the suggested names."
    ),
    "RAW_FIELD_UNKNOWN_OBJECT": Code("In select.fields, there is no such data object. Write Object.Column."),
    "PREVIEW_INCOMPLETE": Code("SELECT * left the fields NULL that do not fit in one query with the others."),
    "RAW_SQL_REJECTED": Code("The SQL names a table behind the model. Select from the model itself.", sqlstate="42P01"),
    "REAGGREGATE_CARRY_FORWARD_AXIS": Code("Values are carried along one date, and the query groups by several."),
    "REAGGREGATE_NO_OP": Code(
        "The query selects all that a metric is computed per, so each row has one value to combine."
    ),
    "REAGGREGATE_POPULATION_GROUPING": Code(
        "A dimension reads both the members of a population and their facts. Split it."
    ),
    "REMAINDER_DROPPED": Code("An integer is divided as in PostgreSQL, where a fraction may be meant. Write 100.0."),
    "RESULT_TRUNCATED": Code("There are more rows than are shown. Filter, group or page through them."),
    "ROLLUP_NOT_BUILT": Code("A roll-up could go stale unseen, or cannot be stored. The hint says what it needs."),
    "ROLLUP_NOT_POSSIBLE": Code("The query needs single rows, so no roll-up can answer it. It reads the tables."),
    "STATIC_FILTER_NOT_APPLIED": Code(
        "A measure cannot reach a model filter's object. Join the two if it should apply."
    ),
    "STATIC_FILTER_UNREACHABLE": Code(
        "A model's filter is always enforced, and a measure cannot reach it. Join the two objects."
    ),
    "SUBQUERY_FILTER_OBJECT_NOT_JOINABLE": Code(
        "A subquery's filter describes the outer rows. Move it out of the subquery."
    ),
    "SYNTAX_ERROR": Code("The text is not one valid SQL statement.", sqlstate="42601"),
    "UNKNOWN_ANCHOR": Code(
        "An anchor for composables names something that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_DIMENSION": Code("The query names a dimension that does not exist. Use one of the suggested names."),
    "UNKNOWN_FILTER_FIELD": Code(
        "A filter names a field that does not exist. Use one of the suggested names.", sqlstate="42703"
    ),
    "UNKNOWN_MEASURE": Code("The query names a measure or metric that does not exist. Use one of the suggested names."),
    "UNKNOWN_ORDER_BY_FIELD": Code(
        "The order names a selected column that does not exist. Use one of the suggested names.", sqlstate="42703"
    ),
    "UNKNOWN_OUTPUT_FIELD": Code("output names a selected column that does not exist. Use one of the suggested names."),
    "UNKNOWN_PATH_NAME": Code(
        "A path name means a secondary join that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_RULE": Code("The request names a rule that does not exist. Use one of the suggested names."),
    "UNKNOWN_SELECT_ITEM": Code(
        "The SELECT list has a name that does not exist. Use one of the suggested names.", sqlstate="42703"
    ),
    "UNKNOWN_SUBQUERY_DATA_OBJECT": Code(
        "A subquery names a data object that does not exist. Use one of the suggested names.", sqlstate="42P01"
    ),
    "UNKNOWN_SUBQUERY_FILTER_COLUMN": Code(
        "A subquery's filter names a column that does not exist. Use one of the suggested names.", sqlstate="42703"
    ),
    "UNREACHABLE_FILTER_OBJECT": Code(
        "No selected value reaches a filter, or only part of a metric does. Leave it out, or add a join."
    ),
    "UNREACHABLE_REQUIRED_OBJECT": Code(
        "No selected value reaches a dimension, or only part of a metric does. Leave it out, or add a join."
    ),
    "UNREACHABLE_SUBQUERY_FILTER_OBJECT": Code("A subquery's data object does not reach the field that it filters on."),
    "UNSUPPORTED_AGGREGATION": Code(
        "The dialect cannot compute that aggregation. See grainwise dialects.", sqlstate="0A000"
    ),
    "UNSUPPORTED_FUNCTION": Code("The dialect cannot express that function.", sqlstate="0A000"),
    "UNSUPPORTED_NESTED_ACCESS": Code(
        "The dialect cannot read the elements of an array. Give the nested object a view as its code."
    ),
    "UNSUPPORTED_SQL_FEATURE": Code(
        "The SQL does not parse, or has a part that OBSQL cannot answer exactly.", sqlstate="0A000"
    ),
    "VALUE_SEARCH_DISABLED": Code("The model keeps that dimension's values out of listings.", http=403),
    "VALUE_SEARCH_NOT_SUPPORTED": Code("Only text can be searched. Leave the search text out to get the range."),
    "WINDOW_TIME_DIMENSION_NOT_IN_SELECT": Code("A window metric goes by a dimension that the query must select."),
}
