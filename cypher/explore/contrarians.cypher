// Contrarians: those who predict a user by disagreeing (s = -1)
// The model needs a transform other than shift, such as predictability:transform=signed.
:param user => "Bob";
:param model => "predictability";
:param n => 25;

MATCH route = (you:User {id: $user})<-[e:PREDICTS {model: $model}]-(other)
WHERE e.s < 0
RETURN route, other.id AS contrarian, e.s AS s, e.t AS t, e.error AS error, e.overlap AS overlap
ORDER BY e.weight DESC, contrarian LIMIT $n;
