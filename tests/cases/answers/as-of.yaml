a sale is converted at the latest rate on or before its day:
  model: &model
    dataObjects:
      Rate:
        code: rates
        columns: {Currency: {code: currency}, Day: {code: day, abstractType: date}, USD: {code: usd, abstractType: int}}
      Plan:
        code: plans
        columns:
          Account: {code: account, abstractType: int}
          Name: {code: name}
          From: {code: valid_from, abstractType: date}
          To: {code: valid_to, abstractType: date}
      Band:
        code: bands
        columns: {Least: {code: least_amount, abstractType: int}, Name: {code: name}}
      Sale:
        code: sales
        columns:
          Id: {code: id, abstractType: int, primaryKey: true}
          Account: {code: account, abstractType: int}
          Day: {code: day, abstractType: date}
          Currency: {code: currency}
          Amount: {code: amount, abstractType: int}
        joins:
        - {joinType: many-to-one, joinTo: Rate, columnsFrom: [Currency], columnsTo: [Currency], asOf: {column: Day, from: Day}}
        - {joinType: many-to-one, joinTo: Plan, columnsFrom: [Account], columnsTo: [Account], asOf: {column: Day, from: From, to: To}}
        - {joinType: many-to-one, joinTo: Band, asOf: {column: Amount, from: Least}}
      Payment:
        code: payments
        columns:
          Sale: {code: sale, abstractType: int}
          At: {code: paid_at, abstractType: timestamp}
          Amount: {code: amount, abstractType: int}
          Currency: {expression: '{[Sale].[Currency]}'}
        joins:
        - {joinType: many-to-one, joinTo: Sale, columnsFrom: [Sale], columnsTo: [Id]}
        - {joinType: many-to-one, joinTo: Rate, columnsFrom: [Currency], columnsTo: [Currency], asOf: {column: At, from: Day}}
    dimensions:
      Sale: {dataObject: Sale, column: Id}
      Currency: {dataObject: Sale, column: Currency}
      Plan: {dataObject: Plan, column: Name}
      Band: {dataObject: Band, column: Name}
    measures:
      Amount: {expression: '{[Sale].[Amount]}'}
      Dollars: {expression: '{[Sale].[Amount]} * {[Rate].[USD]}'}
      Cash: {expression: '{[Payment].[Amount]} * {[Rate].[USD]}'}
  data: &data
    rates: [[EUR, '2024-01-05', 2], [EUR, '2024-01-08', 3], [GBP, '2024-01-01', 5]]
    # The second version lasted no time, and account 2 has a gap.
    plans:
    - [1, Trial, '2024-01-01', '2024-01-08']
    - [1, Slip, '2024-01-08', '2024-01-08']
    - [1, Pro, '2024-01-08', null]
    - [2, Pro, '2024-01-01', '2024-01-03']
    bands: [[0, small], [100, large]]
    sales:
    - [1, 1, '2024-01-04', EUR, 1]
    - [2, 1, '2024-01-07', EUR, 10]
    - [3, 1, '2024-01-08', EUR, 100]
    - [4, 2, '2024-02-01', GBP, 1000]
    payments: [[2, '2024-01-07 23:00:00', 4], [2, '2024-01-08 09:00:00', 6], [4, '2024-03-01 09:00:00', 1]]
  query: {select: {dimensions: [Sale], measures: [Dollars]}, where: [{field: Sale, op: gt, value: 1}]}
  rows: [[2, 20], [3, 300], [4, 5000]]
a sale before its first rate is refused:
  model: *model
  data: *data
  query: {select: {measures: [Dollars]}}
  refused: PERIOD_MISSING
a period holds its start and not its end:
  model: *model
  data: *data
  query: {select: {dimensions: [Plan], measures: [Amount]}}
  rows: [[Trial, 11], [Pro, 100], [null, 1000]]
numbers fall in bands, with no equal columns:
  model: *model
  data: *data
  query: {select: {dimensions: [Band], measures: [Amount]}}
  rows: [[small, 11], [large, 1100]]
a key may be a parent's, and a timestamp is looked up by its day:
  model: *model
  data: *data
  query: {select: {dimensions: [Currency], measures: [Cash]}}
  rows: [[EUR, 26], [GBP, 5]]
a period reaches down to the rows that it holds:
  model: *model
  data: *data
  query: {select: {dimensions: [Plan, Currency], measures: [Plan Count]}}
  rows: [[Trial, EUR, 1], [Pro, EUR, 1], [Pro, null, 1], [Slip, null, 1]]
the periods that hold a row:
  model: *model
  data: *data
  query:
    select: {dimensions: [Plan], measures: [Plan Count]}
    where: [{field: Plan, op: exists, subquery: {dataObject: Sale}}]
  rows: [[Trial, 1], [Pro, 1]]
the rows that no period holds:
  model: *model
  data: *data
  query: {select: {measures: [Amount]}, where: [{field: Sale, op: nonexists, subquery: {dataObject: Plan}}]}
  rows: [[1000]]
periods that overlap are refused:
  model: *model
  data: {<<: *data, plans: [[1, Trial, '2024-01-01', '2024-01-09'], [1, Pro, '2024-01-08', null]]}
  query: {select: {dimensions: [Plan], measures: [Amount]}}
  refused: PERIODS_OVERLAP
two rates of one day are refused:
  model: *model
  data: {<<: *data, rates: [[EUR, '2024-01-01', 2], [EUR, '2024-01-01', 3], [GBP, '2024-01-01', 5]]}
  query: {select: {measures: [Dollars]}}
  refused: KEY_NOT_UNIQUE
the last value is not taken from an earlier row for want of a rate:
  model: *model
  adds: &ends
    measures:
      Latest: &latest {aggregation: last, expression: '{[Sale].[Amount]} * {[Rate].[USD]}', withinGroup: {column: {dataObject: Sale, column: Day}}}
      Earliest: {<<: *latest, aggregation: first}
  data: {<<: *data, sales: [[1, 1, '2024-01-07', EUR, 10], [2, 1, '2024-01-08', JPY, 100]]}
  query: {select: {measures: [Latest]}}
  refused: PERIOD_MISSING
nor the first from a later one:
  {model: *model, adds: *ends, data: *data, query: {select: {measures: [Earliest]}}, refused: PERIOD_MISSING}
both are answered where each row has a rate:
  model: *model
  adds: *ends
  data: *data
  query: {select: {measures: [Earliest, Latest]}, where: [{field: Sale, op: gt, value: 1}]}
  rows: [[20, 5000]]
a sum per anchor skips no row for want of a rate:
  model: *model
  adds: &owed
    dataObjects:
      Payment: {columns: {Dollars: {expression: '{[Payment].[Amount]} * {[Rate].[USD]}', abstractType: int}}}
    measures:
      Owed: {anchor: Sale, expression: '{[Sale].[Amount]} - coalesce({[Payment].[Dollars]}, 0)'}
  data: &early {<<: *data, payments: [[2, '2024-01-04 09:00:00', 4], [2, '2024-01-08 09:00:00', 1], [4, '2024-03-01 09:00:00', 1]]}
  query: {select: {measures: [Owed]}}
  refused: PERIOD_MISSING
unless the query leaves out its anchor:
  model: *model
  adds: *owed
  data: *early
  query: {select: {measures: [Owed]}, where: [{field: Sale, op: '=', value: 4}]}
  rows: [[995]]
or the row itself:
  model: *model
  adds: *owed
  data: *early
  query: {select: {measures: [Owed]}, where: [{field: Payment.Amount, op: '=', value: 1}]}
  rows: [[1103]]
