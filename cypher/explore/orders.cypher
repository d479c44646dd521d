// The latest orders that hold an item, with what else was in them
// Where there are no events, all of a user's items count as one order.
:param item => "cold-orbit";
:param n => 4;
:param lines => 6;

MATCH (i:Item {id: $item})
CALL (i) {
  MATCH first = (other:User)-[e:EVENT]->(i) WHERE e.order_id IS NOT NULL AND e.count > 0
  WITH first, other, e ORDER BY e.timestamp DESC, e.order_id LIMIT $n
  RETURN first, other, e.order_id AS order_id, COLLECT {
    MATCH line = (other)-[:EVENT {order_id: e.order_id}]->(j:Item) WHERE j <> i RETURN line LIMIT $lines
  } AS rest
  UNION ALL
  MATCH first = (other:User)-[:RATED]->(i) WHERE NOT EXISTS { (other)-[:EVENT]->(i) }
  WITH first, other ORDER BY other.id LIMIT $n
  RETURN first, other, null AS order_id, COLLECT {
    MATCH line = (other)-[:RATED]->(j:Item) WHERE j <> i RETURN line LIMIT $lines
  } AS rest
}
RETURN first, rest, other.id AS user, order_id LIMIT $n;
