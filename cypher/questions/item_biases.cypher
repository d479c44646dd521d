// Some items' biases, and how many users had rated each when the model was built
:param items => ["red-horizon", "cold-orbit"];
:param model => "rating-blend";

UNWIND $items AS wanted
MATCH (i:Item {id: wanted})
MATCH (i)<-[d:DEVIATES {{model}}]-()
OPTIONAL MATCH (i)<-[chosen:CHOSE {{model}}]-()
RETURN i.id AS item, d.value AS bias, chosen.value AS raters;
