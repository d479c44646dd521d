// Pearson correlation between a user and all others, from the ratings alone
// Each side is centred on its mean over all its ratings; the sums cover co-rated items.
:param user => "Ann";
:param n => 10;

MATCH (you:User {id: $user})-[r:RATED]->(i:Item)
// one r per you, i
WITH you, avg(r.rating) AS your_mean, collect([i, r.rating]) AS yours
UNWIND yours AS pair
WITH you, pair[0] AS i, pair[1] - your_mean AS x
MATCH (i)<-[r:RATED]-(other:User)
// one r per you, i, x, other
WHERE other <> you
WITH other, collect([x, r.rating]) AS shared
CALL (other) {
  MATCH (other)-[r:RATED]->(j:Item)
  // one r per j
  RETURN avg(r.rating) AS their_mean
}
UNWIND shared AS pair
WITH other, pair[0] AS x, pair[1] - their_mean AS y
WITH other, count(x * y) AS overlap, sum(x * y) AS xy, sqrt(sum(x * x) * sum(y * y)) AS norms
WHERE norms > 1e-9
RETURN other.id AS neighbour, xy / norms AS weight, overlap
ORDER BY weight DESC, neighbour LIMIT $n;
