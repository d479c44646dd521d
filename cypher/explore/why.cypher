// Why: the paths behind a prediction
// `steps` is the rating, then its value at each user on the way. In one go it is s * rating + t.
:param user => "Ann";
:param item => "the-long-noon";
:param model => "predictability";
:param n => 25;

MATCH (you:User {id: $user})
MATCH route = ALL SHORTEST
  (you)(()<-[e:PREDICTS {model: $model}]-(far WHERE far <> you)){1,3}(other)-[r:RATED]->(i:Item {id: $item})
WITH route, e, other, r.rating AS rating
RETURN route, other.id AS rater,
       reduce(s = 1.0, edge IN e | s * edge.s) AS s,
       reduce(t = 0.0, edge IN reverse(e) | edge.s * t + edge.t) AS t,
       reduce(steps = [rating], edge IN reverse(e) | steps + (edge.s * steps[-1] + edge.t)) AS steps
ORDER BY reduce(weight = 1.0, edge IN e | weight * edge.weight) DESC, rater LIMIT $n;
