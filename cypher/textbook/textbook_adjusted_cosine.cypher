// Adjusted cosine between an item and all others, from the ratings alone
// Each rating is centred on its user's mean; the sums cover the users who rated both items.
:param item => "cold-orbit";
:param n => 10;

MATCH (other:User)-[r:RATED]->(i:Item {id: $item})
// one r per other, i
WITH other, i, r.rating AS rating
CALL (other) {
  MATCH (other)-[r:RATED]->(j:Item)
  // one r per j
  RETURN avg(r.rating) AS mean
}
WITH other, i, mean, rating - mean AS x
MATCH (other)-[r:RATED]->(j:Item)
// one r per other, i, mean, x, j
WHERE j <> i
WITH j, x, r.rating - mean AS y
WITH j, count(x * y) AS overlap, sum(x * y) AS xy, sqrt(sum(x * x) * sum(y * y)) AS norms
WHERE norms > 1e-9
RETURN j.id AS neighbour, j.title AS title, xy / norms AS weight, overlap
ORDER BY weight DESC, neighbour LIMIT $n;
