each fact goes by its own member:
  model: &model
    dataObjects:
      Contract:
        code: contracts
        columns:
          Team: {code: team}
          Start: {code: starts, abstractType: date}
          End: {code: ends, abstractType: date}
          Fee: {code: fee, abstractType: int}
      Order:
        code: orders
        columns:
          Placed: {code: placed, abstractType: timestamp}
          Shipped: {code: shipped, abstractType: date}
          Amount: {code: amount, abstractType: int}
      Target:
        code: targets
        columns:
          Team: {code: team}
          Month: {code: month, abstractType: date, grain: month}
          Amount: {code: amount, abstractType: int}
    dimensions:
      Date: {shared: [Start, Placed, Shipped, Month]}
      Team: {shared: [Contract Team, Target Team]}
      Contract Team: {dataObject: Contract, column: Team}
      Target Team: {dataObject: Target, column: Team}
      Start: {dataObject: Contract, column: Start}
      End: {dataObject: Contract, column: End}
      Placed: {dataObject: Order, column: Placed}
      Shipped: {dataObject: Order, column: Shipped}
      Month: {dataObject: Target, column: Month}
    measures:
      Fees: {expression: '{[Contract].[Fee]}'}
      Booked: {expression: '{[Order].[Amount]}', uses: [Placed]}
      Delivered: {expression: '{[Order].[Amount]}', uses: [Shipped]}
      Target: {expression: '{[Target].[Amount]}'}
    metrics:
      MRR: {type: cumulative, measure: Fees, timeDimension: Date, until: End}
      Change: {type: period_over_period, expression: '{[MRR]}', periodOverPeriod: {timeDimension: Date, offsetGrain: month, comparison: difference}}
      Delivered So Far: {type: cumulative, measure: Delivered, timeDimension: Date}
      Booked So Far: {type: cumulative, measure: Booked, timeDimension: Placed}
  data: &data
    contracts:
    - [a, '2024-01-10', '2024-03-31', 1]
    - [a, '2024-01-20', '2024-01-25', 10]
    - [b, '2024-02-29', '2024-04-01', 100]
    - [b, '2024-02-01', null, 1000]
    - [b, '2024-02-01', '2199-01-01', 10000]
    orders: [['2024-01-31 18:00:00', '2024-02-02', 5], ['2024-02-01 08:00:00', '2024-04-03', 7]]
    targets: [[a, '2024-01-01', 20], [c, '2024-02-01', 30]]
  query: {select: {dimensions: ['Date:month'], measures: [Booked, Delivered, Target]}}
  rows: [['2024-01-01', 5, null, 20], ['2024-02-01', 7, 5, 30], ['2024-04-01', null, 7, null]]
a filter goes by each one's member too:
  model: *model
  data: *data
  query: {select: {measures: [Booked, Delivered, Target]}, where: [{field: Date, op: '=', value: 2024-02}]}
  rows: [[7, 5, 30]]
alone, it lists every member's values:
  {model: *model, data: *data, query: {select: {dimensions: [Team]}}, rows: [[a], [b], [c]]}
two dates of one fact need a choice:
  {model: *model, query: {select: {dimensions: ['Date:month'], measures: [Order Count]}}, refused: AMBIGUOUS_SHARED_DIMENSION}
a monthly member has no weeks:
  {model: *model, query: {select: {dimensions: ['Date:week'], measures: [Target]}}, refused: GRAIN_FINER_THAN_DECLARED}
nor half months:
  model: *model
  query: {select: {measures: [Target]}, where: [{field: Date, op: '<', value: '2024-01-15'}]}
  refused: GRAIN_FINER_THAN_DECLARED
a running total runs to its own member's last period:
  model: *model
  data: *data
  query: {select: {dimensions: ['Date:month'], measures: [Delivered So Far]}}
  rows: [['2024-02-01', 5], ['2024-03-01', 5], ['2024-04-01', 12]]
and has its value in the later rows of another fact:
  model: *model
  data: {<<: *data, targets: [[a, '2025-01-01', 20]]}
  query: {select: {dimensions: ['Date:month'], measures: [MRR, Target]}, where: [{field: Date, op: '>=', value: 2024-04}]}
  rows: [['2024-04-01', 11000, null], ['2025-01-01', 11000, 20]]
a metric on the shared date is asked by a member:
  model: *model
  data: *data
  query: {select: {dimensions: ['Shipped:month'], measures: [Delivered So Far]}}
  rows: [['2024-02-01', 5], ['2024-03-01', 5], ['2024-04-01', 12]]
a metric on a member is asked by the shared date:
  model: *model
  data: *data
  query: {select: {dimensions: ['Date:month'], measures: [Booked So Far]}}
  rows: [['2024-01-01', 5], ['2024-02-01', 12]]
a row counts up to its end, and the last end is data:
  model: *model
  data: *data
  query: {select: {dimensions: ['Date:month'], measures: [MRR, Change]}}
  rows: [['2024-01-01', 1, null], ['2024-02-01', 11101, 11100], ['2024-03-01', 11100, -1], ['2024-04-01', 11000, -100]]
with no date, what is open now:
  {model: *model, data: *data, query: {select: {measures: [MRR]}}, rows: [[11000]]}
what is open on one day:
  model: *model
  data: *data
  query: {select: {dimensions: [Team], measures: [MRR]}, where: [{field: Date, op: '=', value: '2024-01-24'}]}
  rows: [[a, 11]]
those who left fell to nothing:
  model: *model
  data: *data
  query: {select: {dimensions: [Team], measures: [Change]}, where: [{field: Date, op: '=', value: 2024-03}]}
  rows: [[a, -1], [b, 0]]
a week may start on any day:
  model:
    settings: {weekStart: thursday}
    dataObjects: {Sale: {code: sales, columns: {Day: {code: day, abstractType: date}}}}
    dimensions: {Week: {dataObject: Sale, column: Day, timeGrain: week}}
  data: {sales: [['2022-01-05'], ['2022-01-06'], ['2022-01-12'], ['2022-01-13']]}
  query: {select: {dimensions: [Week], measures: [Sale Count]}}
  rows: [['2021-12-30', 1], ['2022-01-06', 2], ['2022-01-13', 1]]
a grain that excludes a shared dimension lifts the measure's own member:
  model: *model
  adds: &lifts
    measures:
      All Targets: {expression: '{[Target].[Amount]}', grain: {exclude: [Team]}}
      Ever: {expression: '{[Order].[Amount]}', uses: [Placed], filterContext: {exclude: [Date]}}
  data: *data
  query: {select: {dimensions: [Target Team], measures: [Target, All Targets]}}
  rows: [[a, 20, 50], [c, 30, 50]]
as does a lifted filter:
  model: *model
  adds: *lifts
  data: *data
  query: {select: {measures: [Booked, Ever]}, where: [{field: Placed, op: '=', value: 2024-02}]}
  rows: [[7, 12]]
but not for its other date:
  model: *model
  adds: *lifts
  data: *data
  query: {select: {measures: [Booked, Ever]}, where: [{field: Shipped, op: '=', value: 2024-02}]}
  rows: [[5, 5]]
