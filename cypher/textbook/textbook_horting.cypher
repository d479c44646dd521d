// Everyone a user horts, with the signed transform, from the ratings alone
// For s = 1 and s = -1, t makes the means agree. The lesser error wins, and s = 1 a tie.
:param user => "Bob";
:param hort_fraction => 0.1;
:param hort_count => 20;
:param beta => 0.5;

MATCH (you:User {id: $user})-[r:RATED]->(i:Item)
// one r per you, i
WITH you, count(r.rating) AS rated, collect([i, r.rating]) AS yours
UNWIND yours AS pair
WITH you, rated, pair[0] AS i, pair[1] AS x
MATCH (i)<-[r:RATED]-(other:User)
// one r per you, rated, i, x, other
WHERE other <> you
WITH other, rated, collect([x, r.rating]) AS shared, avg(x) AS mean_x, avg(r.rating) AS mean_y
WHERE size(shared) >= $hort_count OR size(shared) >= $hort_fraction * rated - 1e-9
UNWIND [1.0, -1.0] AS s
WITH other, shared, s, mean_x - s * mean_y AS t
WITH other, size(shared) AS overlap, s, t,
     round(reduce(sum = 0.0, pair IN shared | sum + abs(pair[0] - s * pair[1] - t)) / size(shared), 10) AS error
ORDER BY error, s DESC
WITH other, overlap, head(collect({s: s, t: t, error: error})) AS best
RETURN other.id AS horted, overlap, best.s AS s, best.t AS t, best.error AS error,
       best.error < $beta AS predicts
ORDER BY overlap DESC, horted;
