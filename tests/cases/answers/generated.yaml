# Faults that generated queries found, each cut down to a few rows.

a one-to-one join below a parent is one route:
  adds:
    dataObjects:
      Note:
        code: note
        columns: {Sid: {code: sid, abstractType: int}, Tone: {code: tone}}
        joins: [{joinType: one-to-one, joinTo: Sales, columnsFrom: [Sid], columnsTo: [Id]}]
    dimensions: {Tone: {dataObject: Note, column: Tone}}
  data: {note: [[3, kind]]}
  query: {select: {dimensions: [Tone], measures: [Credit]}}
  rows: [[kind, 200], [null, 2900]]
a window under a cumulative sees no period beyond the row's:
  adds:
    metrics:
      Rank: {type: window, windowFunction: rank, measure: Rev}
      Rank So Far: {type: cumulative, measure: Rank, timeDimension: Month}
  query: {select: {dimensions: ["Month:year", Cat], measures: [Rank So Far]}}
  rows: [[2023-01-01, book, 1], [2023-01-01, toy, 1], [2024-01-01, book, 2], [2024-01-01, toy, 1]]
a window by time is NULL on a subtotal, also as an input:
  adds:
    metrics:
      Before: {type: window, windowFunction: lag, measure: Rev, timeDimension: Month, offset: 1}
      Middle: {type: reaggregate, measure: Before, per: [Cat], aggregation: percentile_disc, percentile: 0.5}
  query: {select: {dimensions: ["Month:year"], measures: [Middle]}, grouping: rollup}
  rows: [[2023-01-01, null, 0], [2024-01-01, 30, 0], [null, null, 1]]
a fact that is summed per key cannot split the sum:
  adds: {measures: {Left: &left {anchor: Cust, expression: "{[Cust].[Credit]} - {[Sales].[Amt]}"}}}
  query: {select: {dimensions: [Month], measures: [Left]}}
  refused: UNREACHABLE_REQUIRED_OBJECT
last year's count to date is unknown before the data starts:
  adds:
    metrics:
      YTD: {measure: Sales Count}
      PY: {expression: "{[YTD]}"}
  query: {select: {dimensions: ["Month:year"], measures: [PY]}}
  rows: [[2023-01-01, null], [2024-01-01, 3]]
so is last year's count at a finer grain:
  adds:
    measures: {Deals: {aggregation: count, expression: "{[Sales].[Id]}", grain: {include: [Name]}}}
    metrics: {PY: {expression: "{[Deals]}"}}
  query: {select: {dimensions: ["Month:year"], measures: [PY]}}
  rows: [[2023-01-01, null], [2024-01-01, 3]]
a fixed context lifts a static filter from the children too:
  adds:
    filters: [{dataObject: Sales, column: Amt, operator: ">", value: 35}]
    measures:
      Left: *left
      Ever Left: {<<: *left, filterContext: {mode: FIXED}}
  query: {select: {measures: [Left, Ever Left]}}
  rows: [[2860, 2800]]
a cumulative's required join drops no row of another measure:
  adds:
    dataObjects: {Sales: {joins: [{joinType: many-to-one, joinTo: Cust, columnsFrom: [Cid], columnsTo: [Id], required: true}]}, Cust: {columns: {Since: {code: since, abstractType: date}}}}
    dimensions: {Since: {dataObject: Cust, column: Since, resultType: date, timeGrain: year}}
    metrics: {Run: {timeDimension: Since}}
  data: {cust: [[1, Ann, DE, 100, 2020-05-05]]}
  query: {select: {measures: [Rev, Run]}}
  rows: [[450, 70]]
a value in orderBy cannot have a row of its own:
  adds: {measures: {All: {expression: "{[Sales].[Amt]}", total: true}}}
  query: {select: {dimensions: [Why], measures: [All, Refund]}, orderBy: [{field: Sales Count}]}
  refused: UNREACHABLE_REQUIRED_OBJECT
a cumulative by weekday has no day to end on:
  adds:
    dataObjects: {Sales: {columns: {Weekday: {expression: "extract('day_of_week', {D})", abstractType: int}}}}
    dimensions: {Weekday: {dataObject: Sales, column: Weekday}}
  query: {select: {dimensions: [Weekday], measures: [YTD]}}
  refused: INVALID_METRIC
but one by month number has, within a year:
  adds:
    dataObjects: {Sales: {columns: {Number: {expression: "extract('month', {D})", abstractType: int}}}}
    dimensions: {Number: {dataObject: Sales, column: Number}}
  query: {select: {dimensions: [Number], measures: [YTD]}, where: [{field: Day, op: "=", value: "2024"}]}
  rows: [[1, 40], [2, 150], [3, 150], [4, 150], [5, 390]]
second stages over the same groups do not read themselves:
  adds:
    metrics:
      One: &again {type: reaggregate, measure: Rev, per: [Cat], aggregation: max}
      Two: {<<: *again, measure: One}
      Three: {<<: *again, measure: Two}
  query: {select: {measures: [Three]}}
  rows: [[310]]
a running value over a population has none in the row without a date:
  adds:
    dataObjects: {Sales: {columns: {Late: {expression: "CASE WHEN {Amt} > 80 THEN {D} END", abstractType: date}}}}
    dimensions: {Late: {dataObject: Sales, column: Late, resultType: date}}
    metrics:
      Each: {type: reaggregate, measure: Sales Count, per: [Cat], aggregation: max, population: dimension}
      So Far: {type: cumulative, measure: Each, timeDimension: Late}
  query: {select: {dimensions: [Late], measures: [So Far]}, having: [{field: Late, op: is_null}]}
  rows: [[null, null]]
a window before the first fact can look ahead to it:
  adds:
    metrics:
      Next: {type: period_over_period, expression: "{[Rev]}", periodOverPeriod: {timeDimension: Month, offset: 1, comparison: previousValue}}
      Ahead: {type: cumulative, measure: Next, timeDimension: Month, window: 2}
  query: {select: {dimensions: [Month], measures: [Ahead]}, where: [{field: Day, op: "=", value: 2022-Q1}], fill: true}
  rows: [[2022-01-01, 10], [2022-02-01, 30], [2022-03-01, 20]]
a value is not carried from the row with no date:
  adds:
    metrics: {Held: {type: reaggregate, measure: Rev, per: [Name], aggregation: sum, population: dimension, carryForward: true}}
  data: {sales: [[1, 1, 1, 2024-01-10, 10, 1], [2, 1, 1, null, 20, 1]]}
  query: {select: {dimensions: [Month], measures: [Held]}}
  rows: [[2024-01-01, 10], [null, 20]]
a total that has no rows by a dimension has no rank there:
  adds:
    measures: {All: {columns: [{dataObject: Sales, column: Amt}], total: true}}
    metrics: {Place: {type: window, windowFunction: rank, measure: All}}
  query: {select: {dimensions: [Why], measures: [Refund, Place]}}
  rows: [[broken, 1, null], [late, 6, null]]
a filter on the date column is not one on its month:
  adds: {measures: {Any Month: {columns: [{dataObject: Sales, column: Amt}], filterContext: {exclude: [Month]}}}}
  query: {select: {measures: [Any Month]}, where: [{field: Sales.D, op: "<", value: 2023-02-15}]}
  rows: [[30]]
a required join holds two steps down, under a filter:
  adds:
    dataObjects:
      Note:
        code: note
        columns: {Sid: {code: sid, abstractType: int}, Rid: {code: rid, abstractType: int}}
        joins:
          - {joinType: many-to-one, joinTo: Sales, columnsFrom: [Sid], columnsTo: [Id]}
          - {joinType: many-to-one, joinTo: Reason, columnsFrom: [Rid], columnsTo: [Id], required: true}
  data: {note: [[1, 1], [3, null]]}
  query: {select: {dimensions: [Why], measures: [Credit]}, where: [{field: Note.Sid, op: ">", value: 0}]}
  rows: [[broken, 100]]

a parent with children on two days of a month counts once in it:
  query:
    select: {dimensions: [Month], measures: [Credit]}
    where: [{field: Sales.Qty, op: gte, value: 1}, {field: Cust.Country, op: equals, value: US}]
  rows: [[2024-02-01, 400]]

a running total of a fact that is summed first is not split by that fact:
  adds:
    dataObjects: {Cust: {columns: {Since: {code: since, abstractType: date}}}}
    dimensions: {Since: {dataObject: Cust, column: Since, timeGrain: month}}
    measures: {Room: {aggregation: sum, anchor: Cust, expression: "{[Cust].[Credit]} - {[Sales].[Amt]}"}}
    metrics: {Room So Far: {type: cumulative, measure: Room, timeDimension: Since}}
  data: {cust: [[1, Ann, DE, 100, 2023-01-01]]}
  query: {select: {dimensions: [Since, Day], measures: [Room So Far]}}
  refused: UNREACHABLE_REQUIRED_OBJECT

last year's totals by day take in 29 February on 1 March, unless they start anew then:
  adds:
    metrics:
      Year: {type: cumulative, measure: Rev, timeDimension: Day, grainToDate: year}
      MTD: {type: cumulative, measure: Rev, timeDimension: Day, grainToDate: month}
      Year Before:
        type: period_over_period
        expression: "{[Year]}"
        periodOverPeriod: &before {timeDimension: Day, grain: day, offsetGrain: year, comparison: previousValue}
      MTD Before: {type: period_over_period, expression: "{[MTD]}", periodOverPeriod: *before}
  data:
    sales:
      - [1, 1, 1, 2024-02-28, 1, 1]
      - [2, 1, 1, 2024-02-29, 10, 1]
      - [3, 1, 1, 2024-03-01, 100, 1]
      - [4, 1, 1, 2025-02-28, 0, 1]
      - [5, 1, 1, 2025-03-02, 0, 1]
  query: {select: {dimensions: [Day], measures: [Year Before, MTD Before]}, where: [{field: Day, op: equals, value: "2025"}]}
  rows: [[2025-02-28, 1, 1], [2025-03-01, 111, 100], [2025-03-02, 111, 100]]
a window has no value under a filter that keeps only the rows with no date:
  adds:
    metrics:
      One More: {expression: "{[Sales Count]} + 1"}
      So Far: {type: cumulative, measure: One More, timeDimension: Month}
  data: {sales: [[1, 1, 1, 2023-01-10, 10, 1], [2, 1, 1, null, 20, 2]]}
  query: {select: {dimensions: [Name], measures: [Rev, So Far]}, where: [{field: Month, op: is_null}]}
  rows: [[Ann, 20, null]]
a parent whose last child a required join drops under per is kept, as childless:
  adds:
    dataObjects:
      Ret:
        joins:
          - {joinType: many-to-one, joinTo: Cust, columnsFrom: [Cid], columnsTo: [Id]}
          - {joinType: many-to-one, joinTo: Reason, columnsFrom: [Rid], columnsTo: [Id], required: true}
    dimensions: {Returned: {dataObject: Ret, column: D, resultType: date}}
    metrics: {Most: {type: reaggregate, measure: Credit, per: [Why], aggregation: max}}
  data: {cust: [[1, Ann, DE, 100]], ret: [[1, 1, 1, null, 2023-02-15, 1]]}
  query: {select: {dimensions: [Returned], measures: [Most]}}
  rows: [[2023-02-15, null], [null, 100]]
a group with no facts in its window still has its population:
  adds:
    measures: {Spent: {aggregation: sum, columns: [{dataObject: Sales, column: Amt}], defaultValue: 0}}
    metrics:
      Mean: {type: reaggregate, measure: Spent, per: [Name], aggregation: avg, population: dimension}
      Lately: {type: cumulative, measure: Mean, timeDimension: Month, window: 1}
  data: {sales: [[1, 1, 1, 2024-01-10, 10, 1], [2, 1, 2, 2024-03-10, 20, 1]]}
  query: {select: {dimensions: [Cat], measures: [Lately]}}
  rows: [[book, 4], [toy, 0]]
a static filter that a fact reaches directly does not cut the days of its dated parent:
  adds:
    dataObjects:
      Ret:
        joins:
          - {joinType: many-to-one, joinTo: Cust, columnsFrom: [Cid], columnsTo: [Id]}
          - {joinType: many-to-one, joinTo: Sales, columnsFrom: [Pid], columnsTo: [Id]}
    filters: [{dataObject: Cust, column: Country, operator: "=", value: DE}]
    metrics: {Refunded: {type: cumulative, measure: Refund, timeDimension: Month}}
  data: {sales: [[1, null, 1, 2024-01-10, 10, 1]], ret: [[1, 1, 1, 1, 2024-02-15, 4]]}
  query: {select: {measures: [Refunded]}, where: [{field: Day, op: between, value: [2024-03-01, 2024-03-31]}]}
  rows: [[4]]
a sum of years to date has a row while any of them does:
  adds: {metrics: {Two: {type: cumulative, measure: YTD, timeDimension: Month, window: 2, cumulativeType: sum}}}
  data: {sales: [[1, 1, 1, 2023-12-10, 10, 1], [2, 1, 2, 2024-01-10, 20, 1]]}
  query: {select: {dimensions: [Month, Cat], measures: [Two]}}
  rows: [[2023-12-01, toy, 10], [2024-01-01, book, 20], [2024-01-01, toy, 10]]
a fiscal quarter that lies in two years has a running total in each:
  adds: {settings: {fiscalYearStart: 11}}
  data: {sales: [[1, 1, 1, 2022-12-10, 10, 1], [2, 1, 1, 2023-01-10, 20, 1]]}
  query: {select: {dimensions: ["Month:year", "Month:fiscal_quarter"], measures: [Run]}}
  rows: [[2022-01-01, 2022-11-01, 10], [2023-01-01, 2022-11-01, 30]]
a comparison has a row where its input has a value before the first period:
  adds:
    metrics:
      Next Year:
        type: period_over_period
        expression: "{[Rev]}"
        periodOverPeriod: {timeDimension: Month, offset: 1, offsetGrain: year, comparison: previousValue}
      Change:
        type: period_over_period
        expression: "{[Next Year]}"
        periodOverPeriod: {timeDimension: Month, offset: -1, offsetGrain: month, comparison: difference}
  data: {sales: [[1, 1, 1, 2023-02-10, 10, 1], [2, 1, 2, 2024-01-10, 20, 1], [3, 1, 1, 2024-03-10, 5, 1]]}
  query: {select: {dimensions: [Month, Cat], measures: [Change]}, where: [{field: Month, op: "=", value: 2023-02}]}
  rows: [[2023-02-01, book, -20], [2023-02-01, toy, 0]]
two blocks that each join one table in two roles keep them apart:
  model:
    dataObjects:
      A: {code: a, columns: {Id: {code: id, abstractType: int, primaryKey: true}, Word: {code: word, abstractType: string}, Amt: {code: amt, abstractType: float}, Day: {code: dated, abstractType: date}}}
      B: {code: b, columns: {Id: {code: id, abstractType: int, primaryKey: true}, Word: {code: word, abstractType: string}, Amt: {code: amt, abstractType: decimal}, A Id: {code: a_id, abstractType: int}, Other A Id: {code: other_a_id, abstractType: int}}, joins: [{joinType: many-to-one, joinTo: A, columnsFrom: [A Id], columnsTo: [Id], bidirectional: true}, {joinType: many-to-one, joinTo: A, columnsFrom: [Other A Id], columnsTo: [Id], secondary: true, pathName: other}]}
      C: {code: c, columns: {Id: {code: id, abstractType: int, primaryKey: true}, Word: {code: word, abstractType: string}, Amt: {code: amt, abstractType: float}, Day: {code: dated, abstractType: date}, A Id: {code: a_id, abstractType: int}, Other A Id: {code: other_a_id, abstractType: int}}, joins: [{joinType: many-to-one, joinTo: A, columnsFrom: [A Id], columnsTo: [Id]}, {joinType: many-to-one, joinTo: A, columnsFrom: [Other A Id], columnsTo: [Id], secondary: true, pathName: other}]}
    dimensions:
      B Other A: {dataObject: A, column: Word, via: B, pathName: other}
      C Other A: {dataObject: A, column: Word, via: C, pathName: other}
      A Month: {dataObject: A, column: Day, resultType: date, timeGrain: month}
    measures:
      m1: {aggregation: sum, expression: '{[C].[Amt]}', grain: {keepOnly: [A Month, C Other A]}}
  data: {a: [[3, birch, null, '2023-02-05'], [4, ash, 10.75, null]], b: [[11, null, 9.5, 1, 4], [12, ash, 16.25, 1, 3], [15, cedar, 17.5, 4, 3]], c: [[9, null, 7.75, null, 3, null], [10, oak, 12.0, '2024-01-01', 2, 4]]}
  query: {select: {dimensions: [C Other A, 'A Month:quarter', B Other A], measures: [m1]}}
  rows: [[ash, null, null, 12.0], [null, '2023-01-01', null, 7.75]]
a filter may pass only the days of the last period that come before its first row:
  adds:
    dataObjects: {Ret: {joins: [{joinType: many-to-one, joinTo: Sales, columnsFrom: [Pid], columnsTo: [Id]}]}}
    metrics: {Refunded: {type: cumulative, measure: Refund, timeDimension: Month}}
  data: {sales: [[1, 1, 1, 2024-01-20, 10, 1]], ret: [[1, 1, 1, 1, 2024-02-15, 4]]}
  query: {select: {measures: [Refunded]}, where: [{field: Day, op: in, value: [2024-01-10, 2024-03-10]}]}
  rows: [[null]]
