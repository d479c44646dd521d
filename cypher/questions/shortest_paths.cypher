// All shortest paths by which the ratings of some users reach a user
// Each row lists the users from the asker outwards, and the edges between them.
:param user => "Ann";
:param others => ["Cy"];
:param model => "predictability";
:param n => 100;

MATCH (you:User {id: $user})
UNWIND $others AS wanted
MATCH (other:User {id: wanted})
MATCH route = allShortestPaths((you)<-[:PREDICTS*1..6]-(other))
WHERE all(e IN relationships(route) WHERE e.model = $model)
RETURN [near IN nodes(route) | near.id] AS users, [e IN relationships(route) | properties(e)] AS edges
LIMIT $n;
