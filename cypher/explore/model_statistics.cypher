// A model's edges in figures
// This reads every edge of the model.
:param model => "predictability";

MATCH ()-[e:HORTS|PREDICTS|SIMILAR_USER|SIMILAR_ITEM|TRUSTS {model: $model}]->(target)
RETURN type(e) AS type, count(e) AS edges, count(DISTINCT target) AS targets,
       avg(e.overlap) AS mean_overlap, avg(e.weight) AS mean_weight, avg(e.error) AS mean_error,
       count(CASE WHEN e.s < 0 OR e.weight < 0 THEN 1 END) AS opposed
ORDER BY type;
