// The users who best speak for a user
:param user => "Ann";
:param model => "user-knn";
:param n => 5;

MATCH (you:User {id: $user})<-[e:SIMILAR_USER {model: $model}]-(other)
RETURN other.id AS neighbour, e.weight AS weight, e.overlap AS overlap
ORDER BY weight DESC, neighbour LIMIT $n;
