// A user's strongest predictors, and theirs
:param user => "Ann";
:param model => "predictability";
:param n => 5;

MATCH near = (you:User {id: $user})<-[e:PREDICTS {model: $model}]-(other)
WITH you, other, near ORDER BY e.weight DESC, other.id LIMIT $n
RETURN near, COLLECT {
  MATCH further = (other)<-[e:PREDICTS {model: $model}]-(far WHERE far <> you)
  RETURN further ORDER BY e.weight DESC, far.id LIMIT $n
} AS further;
