// Whom a user horts: those who rated enough of the same items
// At most `keep` are stored. textbook_horting finds them all.
:param user => "Bob";
:param model => "predictability";
:param n => 25;

MATCH route = (you:User {id: $user})-[e:HORTS {model: $model}]->(other)
RETURN route, other.id AS horted, e.overlap AS overlap, e.s AS s, e.t AS t, e.error AS error
ORDER BY overlap DESC, horted LIMIT $n;
