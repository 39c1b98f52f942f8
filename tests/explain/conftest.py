import pytest

import grainwise
from grainwise.front.cli import main

MORE = """
  Web Revenue:
    expression: "{[Line].[Amount]}"
    filters: [{column: {dataObject: Order, column: Channel}, values: [{valueString: web}]}]
  Tea Shipping:
    expression: "{[Order].[Shipping Fee]}"
    filters: [{column: {dataObject: Product, column: Category}, values: [{valueString: tea}]}]
  Weight: {expression: "{[Line].[Quantity]} * {[Product].[List Price]}"}
  Mean Line: {aggregation: avg, expression: "{[Line].[Amount]}"}
  Largest: {aggregation: max, expression: "{[Line].[Amount]}"}
  All Revenue: {expression: "{[Line].[Amount]}", total: true}
  Any Channel: {expression: "{[Line].[Amount]}", filterContext: {exclude: [Channel]}}

metrics:
  Running: {type: cumulative, measure: Revenue, timeDimension: Order Date}
  Buyers This Year: {type: cumulative, measure: Buyers, timeDimension: Order Date, grainToDate: year}
  Three Months: {type: cumulative, measure: Any Channel, timeDimension: Order Month, window: 3}
  Record: {type: cumulative, measure: Largest, timeDimension: Order Month, cumulativeType: max}
  Usual Month: {type: cumulative, measure: Revenue, timeDimension: Order Month, window: 3, cumulativeType: avg}
  Month Before:
    type: period_over_period
    expression: "{[Web Revenue]}"
    periodOverPeriod: {timeDimension: Order Date, offsetGrain: month, comparison: previousValue}
  Running Growth:
    type: period_over_period
    expression: "{[Running]}"
    periodOverPeriod: {timeDimension: Order Date, offsetGrain: year, comparison: ratio}
  Running Share: {expression: "{[Revenue]} / {[Running]}"}
"""
POLICY = """
access:
  rows: [{dataObject: Order, column: Channel, attribute: channel}]
  fields:
    - {hide: [Order.Shipping Fee, Customer.Segment], unless: {role: admin}}
"""


@pytest.fixture(scope="package")
def roastery(tmp_path_factory, private_cache):
    """The demo's folder, with more measures in `open.yaml`, and policies too in `closed.yaml`."""
    folder = tmp_path_factory.mktemp("roastery")
    assert main(["demo", "--dir", str(folder)]) == 0
    text = (folder / "roastery.obml.yaml").read_text().replace("\nmetrics:\n", MORE)
    (folder / "open.yaml").write_text(text)
    (folder / "closed.yaml").write_text(text + POLICY)
    return folder


@pytest.fixture(scope="package")
def db(roastery):
    with grainwise.connect(roastery / "data") as database:
        yield database


@pytest.fixture(scope="package")
def model(roastery):
    return grainwise.load_model(roastery / "open.yaml")


@pytest.fixture(scope="package")
def restricted(roastery):
    return grainwise.load_model(roastery / "closed.yaml").as_caller({"channel": "web", "role": "clerk"})
