// Why: the items of a user's history that lead to a recommendation of the blend
:param user => "Ann";
:param item => "red-horizon";
:param model => "blend";
:param n => 25;

MATCH route = (you:User {id: $user})-[r:RATED]->(j:Item)-[e:LEADS_TO {model: $model}]->(i:Item {id: $item})
// {{neo4j: USING JOIN ON j}}
RETURN route, j.id AS neighbour, j.title AS title, r.rating AS rating, e.lasting + e.overall AS weight,
       CASE e.reason WHEN 0 THEN "chosen by the same people" WHEN 1 THEN "bought together"
            WHEN 2 THEN "often comes next" WHEN 3 THEN "similar attributes"
            WHEN 4 THEN "goes with the same things" ELSE "chosen again" END AS reason
ORDER BY abs(weight) DESC, neighbour LIMIT $n;
