// Why: the chains of people behind a recommendation from trust
// An edge with more than one hop is inferred from these chains of direct ones.
:param user => "Ann";
:param item => "the-long-noon";
:param model => "trust";
:param n => 10;

MATCH (you:User {id: $user})-[e:TRUSTS {model: $model}]->(other)-[r:RATED]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON other}}
WITH you, other, r, i, e.weight * e.confidence AS weight
ORDER BY abs(weight) DESC, other.id LIMIT $n
MATCH chain = allShortestPaths((you)-[:TRUSTS*1..6]->(other))
WHERE all(e IN relationships(chain) WHERE e.model = $model AND e.hops = 1)
RETURN chain, r, i, other.id AS trusted, weight, r.rating AS rating;
