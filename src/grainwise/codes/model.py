"""The codes of loading and converting a model."""

from grainwise.codes.code import Code

CODES = {
    "ACCESS_PARSE_ERROR": Code("A policy is malformed, or could be got around. Correct it as the message says."),
    "AGGREGATE_IN_COLUMN_EXPRESSION": Code("A column is computed from one row. Move the aggregate into a measure."),
    "AMBIGUOUS_TABLE_REFERENCE": Code(
        "A table has a database but no schema, which the engine would misread. Give it a schema."
    ),
    "AMBIGUOUS_VIA": Code(
        "The object in via joins the target more than once, and the primary join is used. Set pathName."
    ),
    "ANCHOR_REQUIRED_AMBIGUOUS_KEY": Code("A measure reads objects of which none reaches the others. Set its anchor."),
    "CALENDAR_NOT_DECLARED": Code(
        "The data and the model leave open whether a table is a calendar. Give it a calendar key."
    ),
    "CIRCULAR_EXTENDS": Code("A fragment leads back to a file that extends it. Remove one of the references."),
    "CONFLICTING_CONCEPT_MAPPING": Code("One concept is mapped twice, with different relations. Keep one mapping."),
    "CONFORMED_GRAIN_ASSUMED": Code(
        "A measure over two facts sums each per row of their shared parent. Set anchor if that is meant."
    ),
    "CROSS_OBJECT_JOIN_KEY": Code("A join key reads what is not its own row or, in columnsFrom, a parent."),
    "CUMULATIVE_UNKNOWN_TIME_DIMENSION": Code(
        "A cumulative's timeDimension is no dimension of the model. Use a suggested name."
    ),
    "CYCLIC_COMPUTED_COLUMN": Code(
        "Computed columns read one another in a circle. Build one of them on stored columns."
    ),
    "CYCLIC_JOIN": Code("Primary joins form a loop. Remove one, or mark it secondary and give it a pathName."),
    "CYCLIC_METRIC": Code("Metrics read one another in a circle. Build one of them on measures."),
    "CYCLIC_QUERY_OBJECT": Code("An object's query reads that object's own rows, directly or not."),
    "CYCLIC_RULE_REFERENCE": Code("Rules refer to one another in a circle. Write one of the conditions out."),
    "DATA_OBJECT_PARSE_ERROR": Code("A data object or a column lacks a key, or has keys that exclude each other."),
    "DEFINITION_TOO_DEEP": Code("Definitions build on one another past the limit. Flatten some of them."),
    "DIMENSION_PARSE_ERROR": Code("A dimension lacks dataObject or column, or a key has a value it cannot take."),
    "DOUBTFUL_DEFINITION": Code("The editor doubts a line that loads: a number format with no digit."),
    "DUPLICATE_CONCEPT_MAPPING": Code("One concept is mapped twice in the same way. Remove the repeat."),
    "CANNOT_RECORD": Code("An answer cannot be written into the model's file. Add the example's expect by hand."),
    "JOIN_KEY_TYPES": Code("A join compares columns of unlike types. Check the columns, or convert one."),
    "NOT_A_NUMBER": Code("A measure adds up a column of text or dates. Use another, or correct its abstractType."),
    "NOTHING_TO_TEST": Code("A model has no examples and no rules, so a test of it could not fail. Add an example."),
    "DUPLICATE_DEFINITION": Code("Two files of a model's folder define one name. Keep one of them."),
    "DUPLICATE_EXAMPLE_NAME": Code("Two examples have one name. Rename one."),
    "DUPLICATE_IDENTIFIER": Code(
        "Dimensions, measures and metrics share their names, and one is taken twice. Rename one."
    ),
    "DUPLICATE_JOIN_PATH_NAME": Code("Two joins between the same objects have one pathName. Rename one."),
    "EMPTY_JOIN_COLUMNS": Code("A join needs at least one column on each side."),
    "EXAMPLES_PARSE_ERROR": Code("Each example needs a name of its own, a description and a query."),
    "EXTENDS_CONTAINS_DATA_OBJECTS": Code("A fragment cannot hold dataObjects. Move them to the main model."),
    "EXTENDS_CONTAINS_INHERITS": Code("A fragment cannot inherit. Move inherits to the main model."),
    "EXTENDS_CONTAINS_MODEL_NAME": Code("A fragment cannot name the model. Move name to the main model."),
    "EXTENDS_FILE_NOT_FOUND": Code("A fragment's path is relative to the model's file. To a server, send its text."),
    "EXTENDS_MAX_DEPTH_EXCEEDED": Code(
        "Fragments extend one another past the limit. List them in the main model instead."
    ),
    "EXTENDS_NESTED_INLINE": Code("Only a fragment in a file can extend others. Send all the fragments together."),
    "FILTER_PARSE_ERROR": Code("A model's filter is malformed. It has value or values, not both."),
    "FUNCTION_NOT_ALLOWED": Code(
        "A client's definition calls a function that may have effects. See GRAINWISE_ALLOW_FUNCTIONS."
    ),
    "INCOMPLETE_COLUMN_REF": Code("A reference to a column needs both dataObject and column."),
    "INEXACT_DECIMAL_VALUE": Code("A decimal value is not a number. Write it in digits."),
    "INHERITS_CONTAINS_DATA_OBJECTS": Code(
        "A model that inherits has no data objects of its own. Add them to the parent."
    ),
    "INVALID_ANCHOR_DATA_OBJECT": Code(
        "The anchor is no data object, or shares no key with one that the measure reads."
    ),
    "INVALID_COLUMN_EXPRESSION": Code("It does not parse. Write columns as {Column} or {[Object].[Column]}."),
    "INVALID_CONCEPT_IRI": Code("A concept is neither an absolute IRI nor prefix:Name."),
    "INVALID_CONCEPT_MAPPING": Code(
        "A mapping needs a concept (an IRI, or a name with a declared prefix) and a relation."
    ),
    "INVALID_COUNT_LABEL_PATTERN": Code("countLabelPattern must hold {object} and no other placeholder."),
    "INVALID_DIMENSION_PATH": Code("pathName needs via, the object that has the join."),
    "INVALID_EXPOSE_COUNTS": Code("exposeCounts must be true or false."),
    "INVALID_EXPRESSION": Code("An expression does not parse. Correct it at the character named."),
    "INVALID_EXTENDS_INHERITS_COMBINATION": Code("A model extends or inherits, not both."),
    "INVALID_FRAGMENT_SECTION": Code(
        "A fragment's section has another shape than the model's, such as a list for a mapping."
    ),
    "INVALID_JSON_PATH": Code("A JSON path must be quoted text such as '$.items[0].name'."),
    "INVALID_MEASURE_EXPRESSION": Code(
        "It does not parse. Write columns as {[Object].[Column]}, and text in single quotes."
    ),
    "INVALID_MEASURE_FILTER_OPERATOR": Code("A measure's filter has an unknown operator. Use one that where takes."),
    "INVALID_METRIC_EXPRESSION": Code("A metric must read a measure or metric, and stay within the limit of terms."),
    "INVALID_MODEL_NAME": Code("A model's name is reserved, malformed, or that of another model on the server."),
    "INVALID_NESTED_SOURCE": Code("A nested object's parent or array is wrong, or another object joins to it."),
    "INVALID_ONTOLOGY_PREFIX": Code(
        "A prefix must be a plain name for an absolute IRI, and not one of the fixed ones."
    ),
    "INVALID_RULE_CONDITION": Code("A condition is one comparison, or all, any, not or rule."),
    "INVALID_RULE_GRAIN": Code("A rule's grain must be a list of dimensions."),
    "INVALID_RULE_SEVERITY": Code(
        "A severity is error, warning or info, and only validation and constraint rules have one."
    ),
    "INVALID_RULE_TYPE": Code("A rule's type is classification, eligibility, validation or constraint."),
    "INVALID_AS_OF": Code("An asOf join is many-to-one, and compares dates with dates or numbers with numbers."),
    "INVALID_OBJECT_SQL": Code("An object's sql is not one SELECT, or does what a client's raw SQL may not."),
    "INVALID_PARAMETER_VALUE": Code("A parameter's value is not of its type, or not among those allowed."),
    "INVALID_VIA_DATA_OBJECT": Code("The object in via does not exist, or does not reach the dimension's object."),
    "JOIN_COLUMN_COUNT_MISMATCH": Code(
        "columnsFrom and columnsTo are compared in pairs, so they must be equally long."
    ),
    "MALFORMED_EXPRESSION_REF": Code(
        "A measure reads {[Object].[Column]}, and a metric reads {[Name]}. Correct the reference."
    ),
    "MEASURE_PARSE_ERROR": Code("A measure lacks a key, or has one that its aggregation cannot use."),
    "MERGE_WARNING": Code("A fragment's definition replaces an earlier one of that name. Rename it if both are meant."),
    "METRIC_PARSE_ERROR": Code("A metric lacks a key that its type needs, or has one that it cannot use."),
    "MISSING_VIA": Code("Several facts join a dimension's object on different columns. Name the one you mean in via."),
    "MULTIPATH_JOIN": Code("One object reaches another in two ways. Mark one join secondary, and give it a pathName."),
    "NARROWING_DATA_TYPE": Code("A measure's dataType holds fewer digits than its column may have. Widen it."),
    "NON_ADDITIVE_CUMULATIVE_SUM": Code("A cumulative adds up values that do not add up. Leave cumulativeType out."),
    "NON_ADDITIVE_SUM": Code(
        "A measure sums a column that is marked non-additive. Change the aggregation, or the mark."
    ),
    "NON_PORTABLE_FUNCTION": Code("A function is outside the catalog, so it goes to the engine as written."),
    "NOT_AN_AMOUNT": Code(
        "A formula over two facts would add up a key, a date, a rate or text, or may mean either rows or their sum."
    ),
    "NUM_CLASS_ON_NON_NUMERIC": Code("Only a numeric column can have a numClass."),
    "ONTOLOGY_PARSE_ERROR": Code("ontology holds only prefixes, which maps each prefix to an IRI."),
    "ONTOLOGY_PREFIX_CONFLICT": Code("A prefix already stands for another IRI. Rename one."),
    "NOT_IMPORTED": Code("Part of a dbt or Cube project cannot keep its meaning here, and was left out by name."),
    "OSI_CONVERSION": Code(
        "Part of an OSI document has no counterpart, and was left out. Add it by hand if it matters."
    ),
    "OSI_NOT_CONVERTIBLE": Code("The conversion to or from OSI would change a number, or gives no valid model."),
    "PROJECT_NOT_READABLE": Code("A dbt or Cube project is malformed, or has nothing to query. The message says why."),
    "PARENT_HAS_EXTENDS": Code("A parent model cannot itself extend others. Merge its fragments into it."),
    "PARENT_HAS_INHERITS": Code("A parent model cannot itself inherit. Inherit from its parent directly."),
    "PARENT_MODEL_NOT_FOUND": Code(
        "inherits is a path relative to the model's file or, on a server, a loaded model's id."
    ),
    "PARAMETER_IN_KEY": Code("A key or a policy's column reads a parameter. Use a column that no query can change."),
    "POP_INVALID_OFFSET": Code("An offset of 0 compares a period with itself."),
    "POP_UNKNOWN_TIME_DIMENSION": Code(
        "A comparison's timeDimension is no dimension of the model. Use a suggested name."
    ),
    "REAGGREGATE_CARRY_FORWARD_POPULATION": Code("carryForward needs population: dimension."),
    "REAGGREGATE_CYCLE": Code("A reaggregate metric reads itself. Build it on a measure or on another metric."),
    "REAGGREGATE_INVALID_PER": Code(
        "An entry of per is not usable. Give a dimension, with a grain only if it is a date."
    ),
    "REAGGREGATE_ORDER_KEY": Code("first and last need exactly one time entry in per."),
    "REAGGREGATE_POPULATION_HAVING": Code("having cannot go with population: dimension."),
    "REAGGREGATE_POPULATION_PER": Code("An entry of per has a grain or via, so it lists no members."),
    "REAGGREGATE_UNKNOWN_DIMENSION": Code("per names no dimension of the model. Use one of the suggested names."),
    "REFRESH_PARSE_ERROR": Code("refresh lacks a key that its mode needs, or has one that it cannot use."),
    "RESULT_TYPE_LOSES_GRAIN": Code("A dimension's resultType cannot hold its time grain. Leave it out."),
    "ROLLUP_PARSE_ERROR": Code("A roll-up could give a wrong answer, or would never be used. The message says which."),
    "RULE_DIMENSION_OUTSIDE_GRAIN": Code("A rule compares a dimension that is not in its grain. Add it there."),
    "RULE_GRAIN_NOT_ALLOWED": Code("A rule that reads no measure has no grain."),
    "RULE_GRAIN_REQUIRED": Code("A rule that reads a measure needs a grain."),
    "RULE_PARSE_ERROR": Code("A rule needs a condition: one comparison (field, op, value), or all, any, not or rule."),
    "RULE_REFERENCE_MISMATCH": Code("A rule refers to one of another level or grain. Write that condition out."),
    "SCHEMA_VALIDATION": Code("A key of a model or a query has a value of the wrong shape. The path names it."),
    "SECONDARY_JOIN_MISSING_PATH_NAME": Code("A secondary join needs a pathName."),
    "SHARED_TABLE_CONTRACT_DISAGREEMENT": Code(
        "Two objects share a table but not its refresh. The stricter one holds."
    ),
    "TIME_GRAIN_ON_NON_TEMPORAL": Code(
        "Only a date or a timestamp has a time grain. Declare the column's abstractType."
    ),
    "TOO_MANY_PROBLEMS": Code("Checking stopped early. Fix the problems listed, and check again."),
    "UNDECLARED_TIMESTAMP_ZONE": Code(
        "Timestamps of unknown zone are not converted to queryTimezone. Set defaultTimezone."
    ),
    "UNKNOWN_ACCESS_FIELD": Code(
        "A field policy names a dimension or column that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_COLUMN": Code("A reference names a column that does not exist. Use one of the suggested names."),
    "UNKNOWN_COLUMN_IN_EXPRESSION": Code(
        "An expression names a column that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_DATA_OBJECT": Code("A reference names a data object that does not exist. Use one of the suggested names."),
    "UNKNOWN_DATA_OBJECT_IN_EXPRESSION": Code(
        "An expression names a data object that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_FILTER_COLUMN": Code("A filter names a column that does not exist. Use one of the suggested names."),
    "UNKNOWN_FILTER_CONTEXT_FIELD": Code(
        "A filterContext names a field that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_FILTER_DATA_OBJECT": Code(
        "A filter names a data object that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_GRAIN_DIMENSION": Code(
        "A measure's grain names a dimension that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_JOIN_COLUMN": Code("A join names a column that does not exist. Use one of the suggested names."),
    "UNKNOWN_JOIN_TARGET": Code("joinTo names a data object that does not exist. Use one of the suggested names."),
    "UNKNOWN_MEASURE_REF": Code(
        "A metric names a measure or metric that does not exist. Use one of the suggested names."
    ),
    "UNKNOWN_ONTOLOGY_PREFIX": Code("A concept has a prefix that does not exist. Use one of the suggested names."),
    "UNKNOWN_PARAMETER": Code("The model has no such parameter. Use a suggested name."),
    "UNKNOWN_VIEW": Code("The model has no such view. Use a suggested name."),
    "UNKNOWN_VIEW_FIELD": Code("A view lists a name that is no dimension, measure or metric."),
    "UNKNOWN_PARTITION_DIMENSION": Code(
        "partitionBy names a dimension that the model lacks, or that the query does not select."
    ),
    "UNKNOWN_PROPERTY": Code(
        "A key is not part of the format. Use a suggested one, or remove it.", tool_error="parameter"
    ),
    "UNKNOWN_RULE_FIELD": Code("A rule's condition names a field that does not exist. Use one of the suggested names."),
    "UNKNOWN_RULE_GRAIN": Code("A rule's grain names a dimension that does not exist. Use one of the suggested names."),
    "UNKNOWN_TIME_UNIT": Code("A time unit must be a quoted word such as 'month'."),
    "UNSUPPORTED_CAST_TARGET": Code("cast takes 'double' or 'decimal(p, s)' as its type."),
    "WINDOW_UNKNOWN_TIME_DIMENSION": Code(
        "A window metric's timeDimension is no dimension of the model. Use a suggested name."
    ),
    "WITHIN_GROUP_NOT_IN_DISTINCT_ARGS": Code("A distinct list can be ordered only by the column that it lists."),
    "WRONG_FUNCTION_ARITY": Code("A function has too few or too many arguments. See the function catalog."),
    "YAML_PARSE_ERROR": Code("The text is not valid YAML or JSON, or is no mapping. Correct it at the place named."),
    "YAML_SAFETY_ERROR": Code("The document passes a limit of size or nesting."),
}
