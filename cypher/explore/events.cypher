// A user's latest events: purchases, returns, views and the like
// A pair with no events is shown by its rating.
:param user => "Ann";
:param n => 12;

MATCH (you:User {id: $user})
CALL (you) {
  MATCH route = (you)-[e:EVENT]->(i:Item)
  RETURN route, i, e.type AS type, e.order_id AS order_id, e.count AS amount, e.timestamp AS time
  UNION ALL
  MATCH route = (you)-[r:RATED]->(i:Item) WHERE NOT EXISTS { (you)-[:EVENT]->(i) }
  RETURN route, i, null AS type, null AS order_id, r.rating AS amount, r.timestamp AS time
}
RETURN route, i.id AS item, i.title AS title, type, order_id, amount, time
ORDER BY time IS NULL, time DESC, item LIMIT $n;
