# Answers that the laws demand, on a few rows.
a year to date goes on in a month without sales:
  model: &accounts
    dataObjects:
      Sale:
        code: sale
        columns: {Account: {code: account}, Day: {code: sold, abstractType: date}, Amt: {code: amt, abstractType: int}}
    dimensions:
      Account: {dataObject: Sale, column: Account}
      Day: {dataObject: Sale, column: Day}
      Month: {dataObject: Sale, column: Day, timeGrain: month}
      Week: {dataObject: Sale, column: Day, timeGrain: week}
    measures:
      Sales: {expression: "{[Sale].[Amt]}"}
      Mean: {aggregation: avg, expression: "{[Sale].[Amt]}"}
    metrics:
      YTD: {type: cumulative, measure: Sales, timeDimension: Month, grainToDate: year}
      Two: {type: cumulative, measure: Sales, timeDimension: Month, window: 2}
      Change: {type: period_over_period, expression: "{[Sales]}", periodOverPeriod: &monthly {timeDimension: Month, offsetGrain: month, comparison: difference}}
      Count Change: {type: period_over_period, expression: "{[Sale Count]}", periodOverPeriod: *monthly}
      Mean Change: {type: period_over_period, expression: "{[Mean]}", periodOverPeriod: *monthly}
      Growth: {type: period_over_period, expression: "{[Sales]}", periodOverPeriod: {timeDimension: Month, offsetGrain: month}}
      Before: {type: period_over_period, expression: "{[Sales]}", periodOverPeriod: {timeDimension: Month, offsetGrain: month, comparison: previousValue}}
      Last Year: {type: period_over_period, expression: "{[Sales]}", periodOverPeriod: {timeDimension: Month, comparison: previousValue}}
      Mean YTD: {type: reaggregate, measure: YTD, per: [Account], aggregation: avg}
  data: &three {sale: [[A, 2026-01-05, 100], [B, 2026-01-09, 10], [B, 2026-02-09, 20]]}
  query: SELECT YTD WHERE Month = '2026-02' AND Account = 'A'
  rows: [[100]]
  warns: []
each account has each month up to the last of the data:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Account, Month], measures: [YTD]}}
  rows: [[A, 2026-01-01, 100], [A, 2026-02-01, 100], [B, 2026-01-01, 10], [B, 2026-02-01, 30]]
who left fell by all, and the first month has nothing before it:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Account, Month], measures: [Change, Growth, Count Change, Mean Change]}}
  rows:
    - [A, 2026-01-01, null, null, null, null]
    - [A, 2026-02-01, -100, -1, -1, null]
    - [B, 2026-01-01, null, null, null, null]
    - [B, 2026-02-01, 10, 1, 0, 10]
nobody fell in a month that the data does not reach:
  model: *accounts
  data: *three
  query: {select: {measures: [Change, Count Change, Before]}, where: [{field: Month, op: "=", value: 2026-03}]}
  rows: [[null, null, 20]]
a mean per account counts the idle ones:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Month], measures: [Mean YTD]}}
  rows: [[2026-01-01, 55], [2026-02-01, 65]]
a window in an unfinished year ends with the data, by filter:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Account], measures: [Two]}, where: [{field: Day, op: "=", value: "2026"}]}
  rows: [[A, 100], [B, 30]]
and by group:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Account, "Day:year"], measures: [Two]}}
  rows: [[A, 2026-01-01, 100], [B, 2026-01-01, 30]]
but a later month is taken at its word:
  model: *accounts
  data: *three
  query: {select: {dimensions: [Account], measures: [Two]}, where: [{field: Month, op: "=", value: 2026-03}]}
  rows: [[B, 20]]
a filter on one day compares as that day's row does:
  model: *accounts
  data: {sale: [[A, 2026-02-28, 7], [A, 2026-03-31, 1]]}
  query: {select: {measures: [Before]}, where: [{field: Day, op: "=", value: 2026-03-30}]}
  rows: [[7]]
and one on a week as that week's:
  model: *accounts
  data: {sale: [[A, 2024-12-30, 7], [A, 2025-12-29, 1]]}
  query: {select: {measures: [Last Year]}, where: [{field: Week, op: "=", value: 2025-12-29}]}
  rows: [[7]]
a date that stands for never does not lengthen the data:
  model: *accounts
  data: {sale: [[A, 2026-01-05, 100], [B, 2026-02-09, 20], [B, 9999-12-31, 1]]}
  adds: {metrics: {Run: {type: cumulative, measure: Sales, timeDimension: Month}}}
  query: {select: {dimensions: [Account, Month], measures: [Run]}, where: [{field: Account, op: "=", value: A}]}
  rows: [[A, 2026-01-01, 100], [A, 2026-02-01, 100]]
a running total by the hour has every hour:
  model:
    dataObjects: {Hit: {code: hit, columns: {At: {code: seen, abstractType: timestamp}, N: {code: n, abstractType: int}}}}
    dimensions: {Hour: {dataObject: Hit, column: At, timeGrain: hour}}
    measures: {Hits: {expression: "{[Hit].[N]}"}, Middle: {aggregation: median, expression: "{[Hit].[N]}"}}
    metrics:
      Run: {type: cumulative, measure: Hits, timeDimension: Hour}
      Middle So Far: {type: cumulative, measure: Middle, timeDimension: Hour}
      Change: {type: period_over_period, expression: "{[Hits]}", periodOverPeriod: {timeDimension: Hour, offsetGrain: hour, comparison: difference}}
  data: {hit: [["2026-01-05 09:10:00", 1], ["2026-01-05 11:40:00", 3]]}
  query: {select: {dimensions: [Hour], measures: [Run, Middle So Far, Change]}}
  rows: [["2026-01-05 09:00:00", 1, 1, null], ["2026-01-05 10:00:00", 1, 1, -1], ["2026-01-05 11:00:00", 4, 2, 3]]
a count that a dimension cannot split is no 0 there:
  query: {select: {dimensions: [Why], measures: [Refund, Sales Count]}}
  rows: [[broken, 1, null, 0], [late, 6, null, 0], [null, null, 9, 1]]
a partition need not be selected if the date tells it:
  adds:
    dataObjects: {Sales: {columns: {Year: {expression: "extract('year', {D})", abstractType: int}}}}
    dimensions: {Year: {dataObject: Sales, column: Year}}
    metrics: {Yearly: {type: cumulative, measure: Rev, timeDimension: Month, partitionBy: [Year]}}
  query: {select: {dimensions: [Month], measures: [Yearly]}, where: [{field: Day, op: between, value: [2023-12-01, 2024-02-29]}]}
  rows: [[2023-12-01, 60], [2024-01-01, 40], [2024-02-01, 150]]
a balance is carried within one table:
  model: &balances
    dataObjects:
      Balance:
        code: balances
        columns: {account: {primaryKey: true}, day: {abstractType: date, primaryKey: true}, balance: {abstractType: int}}
    dimensions: {Account: {dataObject: Balance, column: account}, Month: {dataObject: Balance, column: day, timeGrain: month}}
    measures:
      Latest: {aggregation: last, expression: "{[Balance].[balance]}", withinGroup: {column: {dataObject: Balance, column: day}}}
    metrics:
      Held: {type: reaggregate, measure: Latest, per: [Account], aggregation: sum, carryForward: true, population: dimension}
  data: &held {balances: [[A, 2024-01-05, 100], [A, 2024-01-31, 150], [B, 2024-01-20, 40], [A, 2024-02-10, 120], [C, 2024-04-03, 7]]}
  query: {select: {dimensions: [Month], measures: [Held]}}
  rows: [[2024-01-01, 190], [2024-02-01, 160], [2024-03-01, 160], [2024-04-01, 167]]
and under a filter on the month:
  model: *balances
  data: *held
  query: {select: {measures: [Held]}, where: [{field: Month, op: "=", value: 2024-02}]}
  rows: [[160]]
or on the account:
  model: *balances
  data: *held
  query: {select: {dimensions: [Month], measures: [Held]}, where: [{field: Account, op: "=", value: B}]}
  rows: [[2024-01-01, 40], [2024-02-01, 40], [2024-03-01, 40], [2024-04-01, 40]]
a formula that compares the keys of two facts is refused:
  adds: {measures: {Top: {aggregation: max, expression: "CASE WHEN {[Ret].[Pid]} = {[Sales].[Pid]} THEN {[Sales].[Amt]} END", anchor: Cust}}}
  query: {select: {dimensions: [Name], measures: [Top]}}
  refused: NOT_AN_AMOUNT
as is one that compares their dates:
  adds: {measures: {Top: {expression: "CASE WHEN {[Ret].[D]} > {[Sales].[D]} THEN {[Sales].[Amt]} END", anchor: Sales}}}
  query: {select: {measures: [Top]}}
  refused: NOT_AN_AMOUNT
even behind a column:
  adds:
    dataObjects: {Cust: {columns: {Best: {measure: Top, abstractType: decimal}}}}
    measures:
      Top: {aggregation: max, expression: "CASE WHEN {[Ret].[Pid]} = {[Sales].[Pid]} THEN {[Sales].[Amt]} END"}
      Bests: {expression: "{[Cust].[Best]}"}
  query: {select: {measures: [Bests]}}
  refused: ANCHOR_REQUIRED_AMBIGUOUS_KEY
a product within another fact is taken row by row:
  adds: {measures: {Net: {expression: "{[Sales].[Amt]} * {[Sales].[Qty]} - {[Ret].[Amt]}", anchor: Cust}}}
  query: {select: {measures: [Net]}}
  rows: [[543]]
as is a test of its date:
  adds: {measures: {Net: {expression: "CASE WHEN {[Sales].[D]} < DATE '2024-01-01' THEN {[Sales].[Amt]} END - {[Ret].[Amt]}", anchor: Cust}}}
  query: {select: {measures: [Net]}}
  rows: [[53]]
an amount times its parent's rate needs no warning:
  adds: {measures: {List: {expression: "{[Sales].[Qty]} * {[Prod].[Price]}"}}}
  query: {select: {measures: [List]}}
  rows: [[83]]
  warns: []
but a parent's amount that is added for each child does:
  adds: {measures: {Both: {expression: "{[Sales].[Qty]} + {[Prod].[Price]}"}}}
  query: {select: {measures: [Both]}}
  rows: [[66]]
  warns: [FAN_TRAP_RISK]
keepOnly leaves include its meaning:
  adds: {measures: {Land: {expression: "{[Sales].[Amt]}", grain: {mode: FIXED, keepOnly: [Cat], include: [Country]}}}}
  query: {select: {dimensions: [Country], measures: [Land]}}
  rows: [[DE, 100], [US, 110], [null, 240]]
the query's own fact wins over one that it joins:
  model:
    dataObjects:
      Dates: {code: dates, columns: {id: {abstractType: int, primaryKey: true}, quarter: {abstractType: int}}}
      Item: {code: item, columns: {id: {abstractType: int, primaryKey: true}, kind: {}}}
      Back:
        code: back
        columns: {id: {abstractType: int, primaryKey: true}, day_id: {abstractType: int}, item_id: {abstractType: int}}
        joins:
          - &day {joinType: many-to-one, joinTo: Dates, columnsFrom: [day_id], columnsTo: [id]}
          - &item {joinType: many-to-one, joinTo: Item, columnsFrom: [item_id], columnsTo: [id]}
      Sold:
        code: sold
        columns: {back_id: {abstractType: int}, day_id: {abstractType: int}, item_id: {abstractType: int}, amt: {abstractType: int}}
        joins: [*day, *item, {joinType: many-to-one, joinTo: Back, columnsFrom: [back_id], columnsTo: [id]}]
    dimensions: {Kind: {dataObject: Item, column: kind}}
    measures:
      Sales: {expression: "{[Sold].[amt]}"}
      Quarters: {aggregation: count_distinct, expression: "{[Dates].[quarter]}", grain: {mode: FIXED, include: [Kind]}}
    metrics: {Quarterly: {expression: "{[Sales]} / {[Quarters]}"}}
  data: {dates: [[1, 1], [2, 2], [3, 3]], item: [[1, toy]], back: [[1, 3, 1]], sold: [[1, 1, 1, 10], [null, 2, 1, 20]]}
  query: {select: {dimensions: [Kind], measures: [Quarterly]}}
  rows: [[toy, 15], [null, null]]
minutes across a change of the clocks are real minutes:
  model: &jobs
    settings: {queryTimezone: America/New_York}
    dataObjects:
      Job:
        code: jobs
        columns:
          id: {abstractType: int, primaryKey: true}
          began: {abstractType: timestamp_tz}
          ended: {abstractType: timestamp_tz}
          due: {expression: "date_add('hour', 2, {began})", abstractType: timestamp}
    dimensions: {Job: {dataObject: Job, column: id}, Due: {dataObject: Job, column: due}}
    measures:
      Minutes: {expression: "date_diff('minute', {[Job].[began]}, coalesce({[Job].[ended]}, {[Job].[began]}))"}
      Hours: {expression: "date_diff('hour', {[Job].[began]}, {[Job].[ended]})"}
      Forward: {expression: "CASE WHEN {[Job].[ended]} > {[Job].[began]} THEN 1 ELSE 0 END"}
  data: {jobs: [[1, "2024-11-03 04:30:00+00:00", "2024-11-03 07:30:00+00:00"], [2, "2024-11-03 05:50:00+00:00", "2024-11-03 06:10:00+00:00"]]}
  query: {select: {dimensions: [Job, Due], measures: [Minutes, Hours, Forward]}}
  rows: [[1, "2024-11-03 01:30:00", 180, 3, 1], [2, "2024-11-03 02:50:00", 20, 1, 1]]
also where the wall clock is what is stored:
  model: *jobs
  adds:
    settings: {defaultTimezone: America/New_York}
    dataObjects: {Job: {columns: {began: {abstractType: timestamp}, ended: {abstractType: timestamp}}}}
  data: {jobs: [[1, "2024-03-10 01:30:00", "2024-03-10 03:30:00"]]}
  query: {select: {measures: [Minutes]}}
  rows: [[60]]
an account that changes plans is carried in its new plan alone:
  model:
    dataObjects:
      Bill: {code: bill, columns: {Account: {code: account}, Plan: {code: plan}, Day: {code: billed, abstractType: date}, Mrr: {code: mrr, abstractType: int}}}
    dimensions:
      Account: {dataObject: Bill, column: Account}
      Plan: {dataObject: Bill, column: Plan}
      Month: {dataObject: Bill, column: Day, timeGrain: month}
    measures:
      Latest: {aggregation: last, expression: "{[Bill].[Mrr]}", withinGroup: {column: {dataObject: Bill, column: Day}}}
    metrics:
      MRR: {type: reaggregate, measure: Latest, per: [Account], aggregation: sum, carryForward: true, population: dimension}
  data: {bill: [[A, basic, 2024-01-31, 100], [A, pro, 2024-02-29, 150], [B, basic, 2024-01-31, 10]]}
  query: {select: {dimensions: [Plan], measures: [MRR]}, where: [{field: Month, op: "=", value: 2024-02}]}
  rows: [[basic, 10], [pro, 150]]
a contract with a term in months is no calendar:
  model:
    dataObjects:
      Contract:
        code: contract
        columns: {id: {abstractType: int, primaryKey: true}, signed: {abstractType: date}, term_months: {abstractType: int}, notice_days: {abstractType: int}, plan: {}}
      Payment:
        code: payment
        columns: {contract_id: {abstractType: int}, amt: {abstractType: int}}
        joins: [{joinType: many-to-one, joinTo: Contract, columnsFrom: [contract_id], columnsTo: [id]}]
    dimensions:
      Month: {dataObject: Contract, column: signed, timeGrain: month}
      Plan: {dataObject: Contract, column: plan}
    measures:
      Paid: {expression: "{[Payment].[amt]}"}
    metrics:
      YTD: {type: cumulative, measure: Paid, timeDimension: Month, grainToDate: year}
  data:
    contract: [[1, 2024-01-05, 12, 30, x], [2, 2024-02-05, 24, 60, x], [3, 2024-03-05, 12, 30, y]]
    payment: [[1, 100], [2, 10], [3, 1]]
  query: {select: {dimensions: [Plan], measures: [YTD]}}
  rows: [[x, 110], [y, 1]]
sales less refunds per customer keeps those who have only one of the two:
  adds:
    measures:
      Net: {expression: "{[Sales].[Amt]} - {[Ret].[Amt]}", anchor: Cust}
      Mean Net: {expression: "{[Sales].[Amt]} - {[Ret].[Amt]}", anchor: Cust, aggregation: avg}
      Of Both: {expression: "CASE WHEN {[Ret].[Amt]} IS NOT NULL THEN {[Sales].[Amt]} - {[Ret].[Amt]} END", anchor: Cust}
  data:
    sales: [[1, 1, 1, 2024-01-10, 100, 1], [2, 2, 1, 2024-01-10, 30, 1]]
    ret: [[1, 1, 1, 1, 2024-02-15, 5], [2, 3, 1, 1, 2024-02-15, 2]]
  query: {select: {measures: [Net, Mean Net, Of Both]}}
  rows: [[123, 41, 93]]
under a filter on refunds, it is of the customers with such a refund:
  adds: {measures: {Net: {expression: "{[Sales].[Amt]} - {[Ret].[Amt]}", anchor: Cust}}}
  query: {select: {measures: [Net]}, where: [{field: Why, op: "=", value: late}]}
  rows: [[64]]
