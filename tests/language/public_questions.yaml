# Each public question, by its number, as SQL over the drafted model. No statement names a table in its FROM.
1: SELECT sbcustcountry, count(sbtxid), sum(sbtxamount) FROM model WHERE sbtxdatetime >= current_date - 30
  GROUP BY 1 ORDER BY 3 DESC LIMIT 5
2: SELECT sbtxtype, count(DISTINCT sbtxcustid), avg(sbtxshares) FROM model WHERE sbtxdatetime = '2023-Q1'
  GROUP BY 1 ORDER BY 2 DESC LIMIT 3
3: SELECT sbtickersymbol, count(sbtxid), sum(sbtxamount) FROM model GROUP BY 1 ORDER BY 3 DESC LIMIT 10
4: SELECT sbcuststate, sbtickertype, count(sbtxid) FROM model GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 5
5: SELECT DISTINCT sbcustid FROM model WHERE sbtxtype = 'buy'
6: SELECT DISTINCT sbtickerid FROM model WHERE sbdpdate >= '2023-04-01'
7: SELECT sbtxstatus, count(sbtxid) FROM model GROUP BY 1 ORDER BY 2 DESC LIMIT 3
8: SELECT sbcustcountry, count(sbcustid) FROM model GROUP BY 1 ORDER BY 2 DESC LIMIT 5
9: SELECT sbcustid, sbcustname FROM model WHERE sbcustid NOT IN (SELECT sbtxcustid FROM model)
10: SELECT sbtickerid, sbtickersymbol FROM model WHERE sbtickerid NOT IN (SELECT sbdptickerid FROM model)
11: SELECT m.name, sum(t.n), sum(t.amount) FROM (SELECT mid, merchants.name FROM model) m
  JOIN (SELECT receiver_id, count(txid) AS n, sum(wallet_transactions_daily.amount) AS amount FROM model
  WHERE receiver_type = 1 AND wallet_transactions_daily.created_at >= current_date - 150 GROUP BY 1) t
  ON t.receiver_id = m.mid GROUP BY 1 ORDER BY 3 DESC LIMIT 2
12: SELECT date_trunc('month', wallet_transactions_daily.created_at), count(DISTINCT sender_id) FROM model
  WHERE sender_type = 0 AND wallet_transactions_daily.status = 'success' AND wallet_transactions_daily.created_at = '2023'
  AND sender_id IN (SELECT uid FROM model WHERE users.status = 'active') GROUP BY 1 ORDER BY 1
13: SELECT code, count(txid), sum(wallet_transactions_daily.amount) FROM model WHERE code IS NOT NULL
  GROUP BY 1 ORDER BY 2 DESC LIMIT 3
14: SELECT u.country, count(DISTINCT t.sender_id), sum(t.amount) FROM (SELECT uid, users.country FROM model) u
  JOIN (SELECT sender_id, sum(wallet_transactions_daily.amount) AS amount FROM model WHERE sender_type = 0 GROUP BY 1) t
  ON t.sender_id = u.uid GROUP BY 1 ORDER BY 3 DESC LIMIT 5
15: SELECT DISTINCT mid FROM model WHERE mid IN (SELECT receiver_id FROM model WHERE receiver_type = 1)
16: SELECT DISTINCT notifications.user_id FROM model WHERE notifications.type = 'transaction'
17: SELECT wallet_transactions_daily.status, count(txid) FROM model GROUP BY 1 ORDER BY 2 DESC LIMIT 3
18: SELECT user_sessions.device_type, count(session_start_ts) FROM model GROUP BY 1 ORDER BY 2 DESC LIMIT 2
19: SELECT uid, username FROM model WHERE uid NOT IN (SELECT notifications.user_id FROM model)
20: SELECT mid, merchants.name FROM model WHERE mid NOT IN (SELECT coupons.merchant_id FROM model)
21: SELECT sbcustid, sbcustname, sum(sbtxamount) FROM model GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 5
22: SELECT sbtickersymbol, count(sbtxid) FROM model WHERE sbtxtype = 'buy' AND sbtxdatetime >= current_date - 10
  GROUP BY 1 ORDER BY 2 DESC LIMIT 2
23: SELECT sbcustid, sbcustname, 100.0 * count(sbtxid) FILTER (WHERE sbtxstatus = 'success') / count(sbtxid) FROM model
  GROUP BY 1, 2 HAVING count(sbtxid) >= 5 ORDER BY 3
24: SELECT sbtickersymbol, max(sbdphigh) - min(sbdplow) FROM model WHERE sbdpdate BETWEEN '2023-04-01' AND '2023-04-04'
  GROUP BY 1 ORDER BY 2 DESC LIMIT 3
25: SELECT sbtickersymbol, date_trunc('month', sbdpdate), avg(sbdpclose), max(sbdphigh), min(sbdplow),
  avg(sbdpclose) / lag(avg(sbdpclose)) OVER (PARTITION BY sbtickersymbol ORDER BY date_trunc('month', sbdpdate)) - 1
  FROM model GROUP BY 1, 2
26: SELECT sbcustname, count(sbcustid), count(sbtxid), coalesce(sum(sbtxamount), 0),
  dense_rank() OVER (ORDER BY coalesce(sum(sbtxamount), 0) DESC) FROM model GROUP BY 1
27: SELECT date_trunc('month', sbcustjoindate), count(sbcustid),
  avg(sbtxamount) FILTER (WHERE date_trunc('month', sbtxdatetime) = date_trunc('month', sbcustjoindate)) FROM model
  WHERE sbcustjoindate >= date_trunc('month', current_date) - interval '6 months'
  AND sbcustjoindate < date_trunc('month', current_date) GROUP BY 1
28: SELECT count(sbtxid), sum(sbtxamount) FROM model WHERE sbcustcountry = 'USA'
  AND sbtxdatetime >= date_trunc('week', current_date) - interval '1 week' AND sbtxdatetime < date_trunc('week', current_date)
29: SELECT date_trunc('week', sbtxdatetime), count(sbtxid), count(sbtxid) FILTER (WHERE extract(isodow FROM sbtxdatetime) > 5)
  FROM model WHERE sbtickertype = 'stock' AND sbtxdatetime >= date_trunc('week', current_date) - interval '8 weeks'
  AND sbtxdatetime < date_trunc('week', current_date) GROUP BY 1
30: SELECT sbcustid, sbcustname, count(sbtxid) FROM model
  WHERE date_trunc('month', sbtxdatetime) = date_trunc('month', sbcustjoindate) GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 1
31: SELECT count(DISTINCT sbtxcustid) FROM model WHERE sbcustemail LIKE '%.com' AND sbtickersymbol ~ 'AMZN|AAPL|GOOGL|META|NFLX'
32: SELECT count(sbcustid) FROM model WHERE (sbcustname ILIKE 'j%' OR sbcustname ILIKE '%ez') AND sbcuststate ILIKE '%a'
33: SELECT sbcustcountry, count(sbcustid) FROM model WHERE sbcustjoindate >= '2023-01-01' GROUP BY 1
34: SELECT sbtickertype, avg(sbdpclose) FROM model WHERE sbdpdate >= current_date - 6 GROUP BY 1
35: SELECT sbcustcountry, 100.0 * count(DISTINCT sbtxcustid) FILTER (WHERE sbcuststatus = 'active') / count(DISTINCT sbtxcustid)
  FROM model WHERE sbcustjoindate = '2022' GROUP BY 1
36: SELECT sbtickersymbol, 100 * (sum(sbtxamount) - sum(sbtxtax + sbtxcommission)) / sum(sbtxamount) FROM model
  WHERE sbtxtype = 'sell' AND sbtxdatetime >= current_date - interval '1 month' GROUP BY 1
37: SELECT sender_id, count(txid) FROM model WHERE sender_type = 0 GROUP BY 1
38: SELECT cid, sum(wallet_transactions_daily.amount) FROM model WHERE coupons.merchant_id = 1 GROUP BY 1
39: SELECT user_sessions.user_id, sum(extract(epoch FROM session_end_ts - session_start_ts))::int FROM model
  WHERE session_start_ts >= '2023-06-01' AND session_end_ts < '2023-06-08' GROUP BY 1 ORDER BY 2 DESC
40: SELECT DISTINCT ON (user_id) user_id, marketing_opt_in
  FROM (SELECT user_setting_snapshot.user_id, snapshot_date, marketing_opt_in FROM model) s ORDER BY user_id, snapshot_date DESC
41: SELECT user_id, balance FROM (SELECT user_id, balance, row_number() OVER (PARTITION BY user_id ORDER BY updated_at DESC) AS n
  FROM (SELECT wallet_user_balance_daily.user_id, wallet_user_balance_daily.updated_at, wallet_user_balance_daily.balance
  FROM model) b) ranked WHERE n = 1
42: SELECT m.name, m.category, t.amount, rank() OVER (ORDER BY t.amount DESC)
  FROM (SELECT mid, merchants.name, merchants.category FROM model) m
  JOIN (SELECT receiver_id, sum(wallet_transactions_daily.amount) AS amount FROM model
  WHERE receiver_type = 1 AND wallet_transactions_daily.status = 'success' GROUP BY 1) t ON t.receiver_id = m.mid
43: SELECT date_trunc('week', notifications.created_at), count(notifications.id),
  count(notifications.id) FILTER (WHERE extract(dow FROM notifications.created_at) IN (0, 6)) FROM model
  WHERE users.country IN ('US', 'CA') AND notifications.created_at >= date_trunc('week', current_date) - interval '3 weeks'
  AND notifications.created_at < date_trunc('week', current_date) GROUP BY 1
44: SELECT count(txid), sum(wallet_transactions_daily.amount) FROM model
  WHERE sender_id IN (SELECT uid FROM model WHERE users.country = 'US')
  AND wallet_transactions_daily.created_at BETWEEN current_date - 7 AND current_date
45: SELECT mid, merchants.name, count(cid) FROM model
  WHERE date_trunc('month', coupons.created_at) = date_trunc('month', merchants.created_at) GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 1
46: SELECT date_trunc('month', wallet_transactions_daily.created_at), count(DISTINCT sender_id) FROM model WHERE sender_type = 0
  AND wallet_transactions_daily.created_at >= date_trunc('month', current_date) - interval '2 months'
  AND wallet_transactions_daily.created_at < date_trunc('month', current_date) GROUP BY 1
47: SELECT username, count(notifications.id) FROM model
  WHERE lower(users.country) = 'us' AND notifications.type = 'promotion' AND notifications.status = 'unread' GROUP BY 1
48: SELECT merchants.name, count(cid) FROM model WHERE merchants.status = 'active' AND merchants.category ILIKE '%retail%' GROUP BY 1
49: SELECT count(session_start_ts) FROM model WHERE session_start_ts >= current_date - interval '1 month'
  OR session_end_ts >= current_date - interval '1 month'
50: SELECT avg(wallet_user_balance_daily.balance) FROM model WHERE wallet_user_balance_daily.updated_at >= current_date - 7
51: SELECT m.name, t.rate FROM (SELECT mid, merchants.name FROM model) m
  JOIN (SELECT receiver_id, 1.0 * count(DISTINCT coupon_id) / count(DISTINCT txid) AS rate FROM model
  WHERE wallet_transactions_daily.status = 'success' GROUP BY 1) t ON t.receiver_id = m.mid
52: SELECT 1.0 * count(txid) FILTER (WHERE wallet_transactions_daily.status = 'success') / count(txid) FROM model
  WHERE date_trunc('month', wallet_transactions_daily.created_at) = date_trunc('month', current_date - interval '1 month')
