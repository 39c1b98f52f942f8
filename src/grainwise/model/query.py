"""The shape of a query."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import Discriminator, Field, Tag

from grainwise import limits
from grainwise.model.document import Document
from grainwise.model.schema import CastType, Direction, Logic, Names, QueryDefinitions, leaf_or_group
from grainwise.model.shape import LOWER, Name, Scalar, Shape, Whole, check


class Subquery(Shape):
    data_object: Name
    path_name: Name | None = None
    filter: list[Filter] = Field(default_factory=list)


class FilterLeaf(Shape):
    field: Name
    op: str
    value: Any = None
    subquery: Subquery | None = None


class FilterGroup(Shape):
    logic: Logic = "and"
    filters: list[Filter] = Field(min_length=1)
    negated: bool = False


Filter = Annotated[
    Annotated[FilterLeaf, Tag("<leaf>")] | Annotated[FilterGroup, Tag("<group>")], Discriminator(leaf_or_group)
]


class Coalesce(Shape):
    coalesce: list[Name]
    alias: str = Field("", alias="as")


def _name_or_coalesce(value: object) -> str:
    return "<coalesce>" if isinstance(value, dict) or type(value) is Coalesce else "<name>"


SelectedDimension = Annotated[
    Annotated[Name, Tag("<name>")] | Annotated[Coalesce, Tag("<coalesce>")], Discriminator(_name_or_coalesce)
]


class Selection(Shape):
    dimensions: list[SelectedDimension] = Field(default_factory=list, max_length=limits.QUERY_COLUMNS)
    measures: list[Name] = Field(default_factory=list, max_length=limits.QUERY_COLUMNS)
    fields: Names = Field(max_length=limits.QUERY_COLUMNS)
    distinct: bool = False


class Order(Shape):
    field: Name
    direction: Direction = "asc"
    nulls: Annotated[Literal["first", "last"], LOWER] | None = None


class PathChoice(Shape):
    source: Name
    target: Name
    path_name: Name


class Output(Shape):
    field: Name
    alias: Name | None = Field(None, alias="as")
    data_type: CastType | None = None


class Query(Shape):
    select: Selection
    where: list[Filter] = Field(default_factory=list)
    having: list[Filter] = Field(default_factory=list)
    order_by: list[Order] = Field(default_factory=list)
    limit: Annotated[Whole, Field(ge=1, lt=2**62)] | None = None
    offset: Annotated[Whole, Field(ge=0, lt=2**62)] | None = None
    use_path_names: list[PathChoice] = Field(default_factory=list)
    grouping: Annotated[Literal["rollup", "cube"], LOWER] | None = None
    keep_grouped: list[Name] = Field(default_factory=list)
    """Dimensions that `grouping` never rolls up."""
    dimensions_exclude: bool = False
    fill: bool = False
    as_of: str | None = None
    allow_fan_out: bool = False
    allow_partial_filters: bool = False
    """Whether a filter may leave alone the values that cannot reach it."""
    parameters: dict[Name, Scalar] = Field(default_factory=dict)
    define: QueryDefinitions | None = None
    output: list[Output] = Field(default_factory=list, max_length=limits.QUERY_COLUMNS)


def parse_query(document: Document) -> Query:
    query = check(Query, document.data, lambda _: "SCHEMA_VALIDATION")
    if isinstance(query, list):
        raise document.error(replace(problem, code="SCHEMA_VALIDATION") for problem in query[: limits.PROBLEMS])
    return query
