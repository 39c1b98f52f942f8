# SQL over the shop's model. `sql` is the answer in DuckDB's SQL, over the views of shop-cases.yaml.
sql:
  a_formula_over_two_grains:
    query: SELECT Channel, round((Revenue + Shipping) / "Order Count", 2) FROM model WHERE Channel IS NOT NULL
    sql: select channel, round(((select sum(amount) from l where l.channel = o.channel) + sum(shipping_fee)) / count(*), 2) from o group by 1
  the_same_as_a_bi_tool_writes_it:
    query: SELECT coalesce(Segment, 'none') AS s, 100.0 * SUM(Shipping) / NULLIF(SUM("Order Count"), 0) FROM model GROUP BY 1
    sql: select coalesce(segment, 'none'), 100 * sum(shipping_fee) / count(*) from o group by 1
  merged_groups_stay_distinct:
    query: SELECT CASE WHEN Channel = 'web' THEN 'online' ELSE 'offline' END, SUM(Buyers) FROM model GROUP BY 1
    sql: select if(channel = 'web', 'online', 'offline'), count(distinct customer_id) from o group by 1
  an_order_counts_once_in_a_merged_group:
    query: SELECT CASE WHEN Category IN ('garden', 'winter') THEN 'outside' ELSE 'rest' END, Shipping FROM model
    sql: |
      select g, sum(shipping_fee) from (select distinct order_id, shipping_fee,
        case when category in ('garden', 'winter') then 'outside' else 'rest' end g from order_categories) group by 1
  a_pivot_by_filter_and_by_case:
    query: |
      SELECT Channel, SUM(Buyers) FILTER (WHERE "Order Date" = '2023'),
        SUM(CASE WHEN extract(year FROM "Order Date") = 2024 THEN Shipping ELSE 0 END) FROM model GROUP BY 1
    sql: |
      select channel, count(distinct customer_id) filter (year(order_date) = 2023), sum(if(year(order_date) = 2024, shipping_fee, 0)) from o group by 1
  functions_in_filters_and_labels:
    query: SELECT to_char("Order Date", 'YYYY-MM'), Revenue FROM model WHERE upper(Channel) LIKE 'W%' AND extract(dow FROM "Order Date") IN (0, 6)
    sql: select strftime(order_date, '%Y-%m'), sum(amount) from l where channel = 'web' and dayofweek(order_date) in (0, 6) group by 1
  aggregates_of_columns_each_at_its_own_grain:
    query: |
      SELECT Channel, avg("Order"."Shipping Fee"), sum("Line".Quantity * "Product"."List Price"), max("Order Date"),
        count(DISTINCT Category), Paid FROM model WHERE Channel IS NOT NULL GROUP BY 1
    sql: |
      select channel, avg(shipping_fee), (select sum(quantity * list_price) from l where l.channel = o.channel), max(order_date),
        (select count(distinct category) from l where l.channel = o.channel), (select sum(amount) from p where p.channel = o.channel)
      from o group by 1
  one_measure_against_another:
    query: SELECT "Customer Id", Revenue - Paid FROM model GROUP BY 1 HAVING Revenue > Paid
    sql: |
      select known_customer, a - b from (select known_customer, sum(amount) a from l group by 1) x
      join (select known_customer k, sum(amount) b from p group by 1) on known_customer is not distinct from k where a > b
  a_second_aggregation:
    query: |
      WITH c AS (SELECT Segment, "Customer Id", SUM(Revenue) AS r FROM model GROUP BY 1, 2)
      SELECT Segment, avg(r), count(*) FILTER (WHERE r > 1000) FROM c GROUP BY 1
    sql: select segment, avg(r), count(*) filter (r > 1000) from (select segment, known_customer, sum(amount) r from l group by 1, 2) group by 1
  the_top_two_and_the_rest:
    query: |
      SELECT CASE WHEN "Product Name" IN (SELECT "Product Name" FROM model WHERE "Order Date" = '2024' AND "Product Name" IS NOT NULL
        ORDER BY Revenue DESC LIMIT 2) THEN "Product Name" ELSE 'Other' END, Revenue, Buyers FROM model WHERE "Order Date" = '2024' AND "Product Name" IS NOT NULL
    sql: |
      with y as (from l where year(order_date) = 2024 and product is not null)
      select if(product in (select product from y group by 1 order by sum(amount) desc limit 2), product, 'Other'), sum(amount), count(distinct customer_id)
      from y group by 1
  two_results_joined:
    query: |
      SELECT a.Category, a.r / b.h FROM (SELECT Category, SUM(Revenue) r FROM model WHERE Channel = 'web' GROUP BY 1) a
      JOIN (SELECT Category, SUM("On Hand") h FROM model GROUP BY 1) b ON a.Category = b.Category
    sql: |
      select category, r / h from (select category, sum(amount) r from l where channel = 'web' group by 1)
      join (select category, sum(on_hand) h from s group by 1) using (category)
  a_union_with_a_constant:
    query: SELECT Channel, Buyers FROM model UNION ALL SELECT 'all', Buyers FROM model
    sql: select channel, count(distinct customer_id) from o group by 1 union all select 'all', count(distinct customer_id) from o
  windows_over_the_result:
    query: |
      SELECT "Order Month", Shipping - lag(Shipping) OVER (ORDER BY "Order Month"), SUM(Shipping) / SUM(SUM(Shipping)) OVER ()
      FROM model WHERE "Order Date" = '2024' GROUP BY 1 ORDER BY 1
    ordered: true
    sql: |
      select month, v - lag(v) over (order by month), v / sum(v) over () from (select month, sum(shipping_fee) v from o where year(order_date) = 2024 group by 1) order by 1
  above_the_mean:
    query: |
      SELECT "Product Name", Units FROM model GROUP BY 1
      HAVING SUM(Units) > (SELECT avg(u) FROM (SELECT "Product Name", SUM(Units) u FROM model GROUP BY 1) t)
    sql: select product, sum(quantity) u from l group by 1 qualify u > avg(u) over ()
  grouping_sets:
    query: SELECT Channel, Segment, GROUPING(Channel, Segment), SUM(Buyers) FROM model GROUP BY GROUPING SETS ((Channel), (Segment))
    sql: select channel, segment, grouping(channel, segment), count(distinct customer_id) from o group by grouping sets ((channel), (segment))
  a_time_metric_in_a_formula:
    query: SELECT Channel, round(100 * (Revenue / "Revenue Last Year" - 1), 1) FROM model WHERE "Order Date" = '2024'
    sql: |
      select channel, round(100 * (sum(amount) filter (year(order_date) = 2024) / sum(amount) filter (year(order_date) = 2023) - 1), 1)
      from l where year(order_date) in (2023, 2024) group by 1
  the_mean_of_a_sum_is_refused:
    query: SELECT Channel, AVG(Revenue) FROM model GROUP BY 1
    refused: [Revenue]
  a_table_behind_the_model_cannot_be_read:
    query: WITH x AS (SELECT Channel, Revenue FROM model) SELECT * FROM x JOIN payment ON true
    refused: [payment]
around:
  a_full_join_using:
    query: |
      SELECT * FROM (SELECT Category, SUM(Revenue) r FROM model WHERE Category > 'h' GROUP BY 1) a
      FULL JOIN (SELECT Category, SUM(Units) u FROM model WHERE Category < 'l' GROUP BY 1) b USING (Category)
    sql: |
      select * from (select category, sum(amount) from l where category > 'h' group by 1) a
      full join (select category, sum(quantity) from l where category < 'l' group by 1) b using (category)
  a_right_join_and_a_result_joined_to_itself:
    query: |
      WITH m AS (SELECT "Order Month" AS mo, SUM(Revenue) r FROM model GROUP BY 1)
      SELECT b.mo, b.r - a.r FROM m a RIGHT JOIN m b ON b.mo = (a.mo + interval '1 month')::date
    sql: select b.month, b.revenue - a.revenue from monthly a right join monthly b on b.month = a.month + interval 1 month
  except_and_intersect:
    query: |
      (SELECT "Customer Id", Segment FROM model WHERE Channel = 'web' INTERSECT SELECT "Customer Id", Segment FROM model WHERE Channel = 'store')
      EXCEPT SELECT "Customer Id", Segment FROM model WHERE "Customer Id" < 3 ORDER BY 1 DESC LIMIT 4
    sql: |
      (select known_customer, segment from o where channel = 'web' intersect select known_customer, segment from o where channel = 'store')
      except select customer_id, segment from c where customer_id < 3 order by 1 desc limit 4
    ordered: true
  except_all_keeps_copies:
    query: SELECT "Order".Channel EXCEPT ALL SELECT "Order".Channel WHERE "Order".Id < 9
    sql: select channel from o except all select channel from o where order_id < 9
  who_never_bought_on_the_web:
    query: SELECT "Customer Id" FROM model WHERE "Customer Id" NOT IN (SELECT "Customer Id" FROM model WHERE Channel = 'web')
    sql: select customer_id from c where customer_id not in (select customer_id from o where channel = 'web' and customer_id is not null)
  above_all_and_below_any:
    query: |
      SELECT line.id FROM model WHERE line.amount > ALL (SELECT line.amount FROM model WHERE line.id < 1003)
        AND line.quantity < ANY (SELECT line.quantity FROM model WHERE line.id < 1020)
    sql: |
      select line_id from l where amount > all (select amount from l where line_id < 1003 and amount is not null)
        and quantity < any (select quantity from l where line_id < 1020)
  the_group_that_is_at_least_all:
    query: SELECT Channel FROM model GROUP BY 1 HAVING SUM(Units) >= ALL (SELECT SUM(Units) FROM model GROUP BY Channel)
    sql: select channel from l group by 1 order by sum(quantity) desc limit 1
  all_and_any_of_few_rows_and_of_none:
    query: &quantified |
      WITH t AS (SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT NULL)
      SELECT n, n <> ALL (SELECT n FROM t WHERE n < 3), n = ALL (SELECT n FROM t WHERE n = 2), n <> ANY (SELECT n FROM t WHERE n = 2),
        n <= SOME (SELECT n FROM t WHERE n < 3), n > ALL (SELECT n FROM t WHERE n > 9), n > ANY (SELECT n FROM t WHERE n > 9),
        n <> ALL (SELECT n FROM t WHERE n > 9)
      FROM t
    sql: *quantified
  the_best_of_each_group:
    query: SELECT DISTINCT ON (Channel) Channel, Category, Revenue FROM model ORDER BY Channel, Revenue DESC
    sql: select distinct on (channel) channel, category, sum(amount) r from l group by channel, category order by channel, r desc
  frames_and_ranks:
    query: |
      SELECT "Order Month", sum(Shipping) OVER (w ROWS 2 PRECEDING), ntile(3) OVER w, percent_rank() OVER w, first_value(Shipping) OVER w
      FROM model WHERE "Order Date" IS NOT NULL WINDOW w AS (ORDER BY "Order Month")
    sql: |
      select month, sum(v) over (order by month rows 2 preceding), ntile(3) over w, percent_rank() over w, first_value(v) over w
      from (select month, sum(shipping_fee) v from o where month is not null group by 1) window w as (order by month)
  count_star_is_of_the_selects_fact:
    query: SELECT Category, COUNT(*), COUNT(*) FILTER (WHERE Channel = 'web'), SUM(Shipping) FROM model GROUP BY 1
    sql: select category, count(*), count(*) filter (channel = 'web'), sum(shipping_fee) from order_categories group by 1
  count_star_of_no_one_fact_is_refused:
    query: SELECT Channel, COUNT(*) FROM model GROUP BY 1
    refused: ['"Order Count"', '"Line Count"']
  a_parents_amount_on_each_child_is_refused:
    query: SELECT sum("Line".Amount + "Order"."Shipping Fee") FROM model
    refused: [once for each row]
  stages_narrow_the_model:
    query: |
      WITH s0 AS (SELECT Channel, lower(Category) AS c, Buyers FROM model), s1 AS (SELECT * FROM s0 WHERE c <> 'garden')
      SELECT Channel, SUM(Buyers) FROM s1 GROUP BY Channel
    sql: select channel, count(distinct customer_id) from l where category <> 'garden' group by 1
  a_mean_of_means_in_so_many_words:
    query: SELECT avg("Mean Shipping"), count(*) FROM (SELECT Channel, "Mean Shipping" FROM model) t
    sql: select avg(m), count(*) from (select avg(shipping_fee) m from o group by channel)
  a_filter_on_an_expression_is_lifted_with_its_dimension:
    query: SELECT "Channel Share" FROM model WHERE upper(Channel) = 'WEB'
    sql: select sum(amount) filter (channel = 'web') / sum(amount) from l
  last_year_by_a_label:
    query: SELECT to_char("Order Date", 'YYYY "Q"Q') AS q, "Revenue Last Year" FROM model WHERE extract(year FROM "Order Date") + 0 = 2024
    sql: select '2024 Q' || quarter(order_date), sum(amount) from l where year(order_date) = 2023 group by 1
  raw_rows_with_formulas:
    query: SELECT "Line".Id, "Line".Amount - "Line".Quantity * "Product"."List Price" AS off FROM model ORDER BY off, 1 LIMIT 5
    sql: select line_id, amount - quantity * list_price d from l order by d, 1 limit 5
    ordered: true
  weeks_from_sunday_as_tableau_writes_them:
    query: |
      SELECT CAST((DATE_TRUNC('day', CAST("m"."Order Date" AS DATE)) + (-EXTRACT(DOW FROM "m"."Order Date") * INTERVAL '1 DAY')) AS DATE),
        SUM("m"."Units") FROM model "m" GROUP BY 1
    sql: select order_date - dayofweek(order_date)::int, sum(quantity) from l group by 1
  contains_as_metabase_writes_it:
    query: SELECT SUM(Units) FROM model WHERE LOWER("model"."channel") LIKE '%o%' ESCAPE '\' AND Channel NOT LIKE 'p!%%' ESCAPE '!'
    sql: select sum(quantity) from l where channel like '%o%'
  a_group_of_grafana:
    query: SELECT floor(extract(epoch FROM "Order Date") / 604800) * 604800, SUM(Units) FROM model GROUP BY 1
    sql: select floor(epoch(order_date) / 604800) * 604800, sum(quantity) from l group by 1
  a_distinct_count_of_power_bi:
    query: SELECT count(DISTINCT Channel) + max(CASE WHEN Channel IS NULL THEN 1 ELSE 0 END) FROM model
    sql: select count(*) from (select distinct channel from o)
  texts_and_parts_of_dates:
    query: |
      SELECT left(Channel, 2) || ':' || right(Channel, 2), concat(Channel, '!'), to_char("Order Date", 'FMDay DD Mon YY'),
        extract(doy FROM "Order Date"), greatest("Order"."Shipping Fee", 5), Units FROM model
    sql: |
      select left(channel, 2) || ':' || right(channel, 2), concat(channel, '!'), strftime(order_date, '%A %d %b %y'),
        dayofyear(order_date), greatest(shipping_fee, 5), sum(quantity) from l group by all
  percentiles_of_results_and_listed_values:
    query: |
      SELECT v.label, percentile_cont(0.5) WITHIN GROUP (ORDER BY r) FROM (SELECT Channel, Category, SUM(Revenue) r FROM model GROUP BY 1, 2) t
      JOIN (VALUES ('web', 'on'), ('store', 'off'), ('phone', 'off')) v(c, label) ON v.c = t.Channel GROUP BY ROLLUP(1)
    sql: |
      select if(channel = 'web', 'on', 'off') g, median(r) from (select channel, sum(amount) r from l where channel is not null group by channel, category)
      group by rollup(g)
  a_correlated_exists:
    query: |
      WITH m AS (SELECT "Order Month" AS mo, Channel, SUM(Units) u FROM model GROUP BY 1, 2)
      SELECT mo, Channel FROM m WHERE NOT EXISTS (SELECT 1 FROM m later WHERE later.Channel = m.Channel AND later.mo = (m.mo + interval '1 month')::date AND later.u > 5)
    sql: |
      with m as (select month, channel, sum(quantity) u from l group by 1, 2)
      select month, channel from m where not exists (from m x where x.channel = m.channel and x.month = m.month + interval 1 month and x.u > 5)
  a_correlated_exists_on_the_model:
    query: SELECT Segment, Credit FROM model m WHERE EXISTS (SELECT 1 FROM model x WHERE x."Customer Id" = m."Customer Id" AND x.Channel = 'phone')
    sql: select segment, sum(credit_limit) from c where customer_id in (select customer_id from o where channel = 'phone') group by 1
