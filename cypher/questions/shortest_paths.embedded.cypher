// All shortest paths by which the ratings of some users reach a user
// Each row lists the users from the asker outwards, and the edges between them.
:param user => "Ann";
:param others => ["Cy"];
:param model => "predictability";
:param n => 100;

MATCH route = (you:User {id: $user})<-[:PREDICTS* ALL SHORTEST 1..6 (e, via | WHERE e.model = $model)]-(other:User)
WHERE other.id IN $others
RETURN properties(nodes(route), 'id') AS users, rels(route) AS edges
LIMIT $n;
