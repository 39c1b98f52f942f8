# SQL as BI tools and analysts write it.

Metabase's contains has an ESCAPE:
  <<: &shop
    model:
      name: shop
      dataObjects:
        Order:
          code: orders
          columns:
            id: {abstractType: int, primaryKey: true}
            placed: {abstractType: timestamp}
            channel: {}
            country: {}
            buyer: {abstractType: int}
            amount: {abstractType: int}
      dimensions:
        placed: {dataObject: Order, column: placed}
        channel: {dataObject: Order, column: channel}
        country: {dataObject: Order, column: country}
        size: {dataObject: Order, column: amount}
      measures:
        revenue: {expression: "{[Order].[amount]}"}
        buyers: {aggregation: count_distinct, expression: "{[Order].[buyer]}"}
    data:
      orders:
        - [1, 2023-12-30 10:00:00, Web Shop, FR, 1, 5]
        - [2, 2024-03-02 09:00:00, Web Shop, FR, 1, 10]
        - [3, 2024-03-03 18:00:00, Phone, DE, 2, 20]
        - [4, 2024-03-31 23:30:00, Market, DE, 3, 40]
        - [5, 2024-04-01 00:00:00, null, IT, 3, 80]
        - [6, 2024-04-15 12:00:00, Partner web, FR, 4, 160]
  query: SELECT SUM("shop"."model"."revenue") FROM "shop"."model" WHERE LOWER("shop"."model"."channel") LIKE '%web%' ESCAPE '\'
  rows: [[175]]
Tableau merges values by CASE:
  <<: *shop
  query: |
    SELECT (CASE WHEN CAST("m"."country" AS TEXT) IN ('FR', 'IT') THEN 'South' ELSE CAST("m"."country" AS TEXT) END) AS "area",
      SUM("m"."revenue") FROM "shop"."model" "m" GROUP BY 1 ORDER BY 1
  rows: [[DE, 60], [South, 255]]
Tableau's weeks start on Sunday:
  <<: *shop
  query: |
    SELECT CAST((DATE_TRUNC('day', CAST("m"."placed" AS DATE)) + (-EXTRACT(DOW FROM "m"."placed") * INTERVAL '1 DAY')) AS DATE)
      AS "week", SUM("m"."revenue") FROM "shop"."model" "m" GROUP BY 1 ORDER BY 1
  rows: [[2023-12-24, 5], [2024-02-25, 10], [2024-03-03, 20], [2024-03-31, 120], [2024-04-14, 160]]
a WITH around one grouped query:
  <<: *shop
  query: |
    WITH monthly AS (SELECT country, date_trunc('month', placed) AS m, SUM(revenue) AS v FROM "shop"."model" GROUP BY 1, 2)
    SELECT * FROM monthly WHERE country = 'DE' AND m = CAST('2024-03-01 00:00:00' AS TIMESTAMP)
  rows: [[DE, 2024-03-01, 60]]

# Division
written integers divide as in PostgreSQL:
  <<: *shop
  query: SELECT 7 / 2, -7 / 2, 7 / 2.0, 7::numeric / 2, 7 / 2::numeric, 7 / 0, revenue
  rows: [[3, -3, 3.5, 3.5, 3.5, null, 315]]
an integer dimension falls into bins, cut towards zero:
  <<: *shop
  query: SELECT (size - 35) / 25, SUM(revenue) FROM model WHERE size / 100 = 0 GROUP BY 1
  rows: [[-1, 15], [0, 60], [1, 80]]
a quarter from a month that is cast to an integer:
  <<: *shop
  query: SELECT (CAST(TRUNC(EXTRACT(MONTH FROM placed)) AS INTEGER) - 1) / 3 + 1, SUM(revenue) FROM model GROUP BY 1
  rows: [[1, 70], [2, 240], [4, 5]]
a ratio of counts is exact:
  <<: *shop
  query: SELECT "Order Count" / buyers, count(*) / 4, SUM(revenue) / 100, CAST(SUM(revenue) AS bigint) / 100 FROM model
  rows: [[1.5, 1.5, 3.15, 3]]
what is rounded or added up keeps its remainder:
  <<: *shop
  query: |
    SELECT ceil(size / 100), sum("Order".amount / 100), sum(CASE WHEN size / 20 = 0 THEN size / 2 END) FROM model GROUP BY 1
  rows: [[1, 1.55, 7.5], [2, 1.6, null]]
a written fraction is exact beside a measure:
  <<: *shop
  query: |
    SELECT SUM(revenue) * (1 + 20 / 100), 1 / 2 * SUM(revenue), SUM(revenue) / (5 / 2), power(count(*) + 10, 1 / 2), 7 / 2
    FROM model HAVING count(*) / 100 < 1 / 2
  rows: [[378, 157.5, 126, 4, 3]]
a quotient that is used as an amount keeps its remainder:
  <<: *shop
  query: |
    SELECT size / 4 * SUM(revenue), SUM(revenue) - size / 4, size / 4 * size, size / 4 * 0.5, (size / 4 + 1) * 4, size / 4 + size
    FROM model WHERE size / 4 BETWEEN 1.2 AND 1.3 GROUP BY size
  rows: [[6.25, 3.75, 6.25, 0.625, 8, 6]]
so does the greatest of some:
  <<: *shop
  query: SELECT max("Order".amount / 2) FROM model WHERE size = 5
  rows: [[2.5]]
a sub-select's columns divide as they would inside it:
  <<: *shop
  query: |
    WITH t AS (SELECT size, size::numeric AS exact, extract(day FROM placed) AS d, SUM(revenue) + 1 AS r FROM model GROUP BY 1, 2, 3)
    SELECT size / 4, exact / 4, d / 4, r / 4 FROM (SELECT * FROM t UNION SELECT * FROM t) u WHERE size = 5
  rows: [[1, 1.25, 7.5, 1.5]]
so do those of a narrower model:
  <<: *shop
  query: |
    SELECT s / 4, exact / 4, SUM(revenue) / 4
    FROM (SELECT size AS s, size::numeric AS exact, revenue FROM model WHERE size = 5) t GROUP BY 1, 2
  rows: [[1, 1.25, 1.25]]
totals fall into bins where the quotient is multiplied back:
  <<: *shop
  query: SELECT r / 100 * 100, count(*) FROM (SELECT country, SUM(revenue) AS r FROM model GROUP BY 1) t GROUP BY 1
  rows: [[0, 2], [100, 1]]
ranks fall into pages:
  <<: *shop
  query: SELECT country, (rank() OVER (ORDER BY SUM(revenue)) - 1) / 2 FROM model GROUP BY 1
  rows: [[DE, 0], [IT, 0], [FR, 1]]

a NULL in a sub-select does not empty NOT IN:
  <<: *shop
  query: SELECT channel, revenue FROM model WHERE channel NOT IN (SELECT channel FROM model WHERE country <> 'DE')
  rows: [[Market, 40], [Phone, 20]]
