// What the people whom a user says they trust have liked
:param user => "Zoe";
:param pivot => 2.0;

MATCH (you:User {id: $user})-[t:STATES_TRUST]->(friend:User)-[r:RATED]->(i:Item)
// one r per t, friend, i
WHERE t.weight > 0 AND r.rating > $pivot
RETURN friend.id AS neighbour, i.id AS item, t.weight AS trust
ORDER BY neighbour, item;
