// Contrarians: those who predict a user by disagreeing (s < 0), beyond what luck would give
// `evidence` is in standard deviations above shuffled ratings. The more users were tried, the more
// it takes: 1.75 among 10, and 3.5 among 100. Edges that were stored with no evidence are all shown.
// The model needs a transform other than shift, such as predictability:transform=signed.
:param user => "Bob";
:param model => "predictability";
:param n => 25;

MATCH (you:User {id: $user})-[:HORTS {model: $model}]->(horted)
WITH you, count(horted) AS tried
MATCH route = (you)<-[e:PREDICTS {model: $model}]-(other)
WHERE e.s < 0 AND (e.evidence IS NULL OR e.evidence > 1.75 * log10(tried))
RETURN route, other.id AS contrarian, e.s AS s, e.t AS t, e.error AS error, e.overlap AS overlap,
       e.evidence AS evidence
ORDER BY e.weight DESC, contrarian LIMIT $n;
