"""Each method written out slowly and literally, sharing no code with graphrec."""

import math
from itertools import pairwise

import networkx as nx
import numpy as np


def cosine(x, y):
    norms = math.sqrt((x @ x) * (y @ y))
    return x @ y / norms if norms > 1e-9 else 0.0


def strongest(candidates, count):
    """The first `count` of {id: weight} by absolute weight, then id."""
    ranked = sorted(candidates, key=lambda node: (-abs(round(candidates[node], 12)), node))
    return ranked if count == "all" else ranked[:count]


class Twin:
    """`ratings` is {user: {item: rating}}; `seen` may hold further items for each user.

    `context` holds what some methods need besides: catalogues, stated trust, cluster members.
    """

    def __init__(self, parameters, ratings, seen, implicit, context):
        self.p, self.ratings, self.implicit, self.context = parameters, ratings, implicit, context
        self.seen = seen or ratings
        self.raters = {}
        for user, rated in ratings.items():
            for item, rating in rated.items():
                self.raters.setdefault(item, {})[user] = rating
        values = [rating for rated in ratings.values() for rating in rated.values()]
        self.low, self.high, self.mean = min(values), max(values), np.mean(values)
        self.pivot = 0 if implicit else min(self.low, 1) + (self.high - min(self.low, 1)) / 4
        self.fit_biases()
        self.edges = self.make_edges()
        self.stored = getattr(self, "stored", self.edges)  # As the graph holds them.

    def user_mean(self, user):
        return np.mean(list(self.ratings[user].values())) if self.ratings[user] else self.mean

    def fit_biases(self):
        def shrunk(ratings, biases, ridge):
            left = sum(r - self.mean - biases.get(key, 0) for key, r in ratings.items())
            return left / max(len(ratings) + ridge, 1)

        item_ridge, user_ridge = self.p.get("item_ridge", 4), self.p.get("user_ridge", 6)
        self.user_bias = {}
        for _ in range(10):
            self.item_bias = {
                i: shrunk(by, self.user_bias, item_ridge) for i, by in self.raters.items()
            }
            self.user_bias = {
                u: shrunk(of, self.item_bias, user_ridge) for u, of in self.ratings.items()
            }

    def baseline(self, user, item):
        if item not in self.raters:
            mine = self.ratings[user].values()
            return (sum(mine) + 3 * self.mean) / (len(mine) + 3)
        return self.mean + self.user_bias[user] + self.item_bias[item]

    def residual(self, user, item):
        return self.ratings[user][item] - self.baseline(user, item)

    def centred(self, user, item, unbiased):
        """A rating less the user's mean, both `unbiased` by the items' biases or not."""
        values = {i: r - unbiased * self.item_bias[i] for i, r in self.ratings[user].items()}
        return values[item] - np.mean(list(values.values()))

    def start(self, user, item):
        """What a prediction starts from, and what a rating deviates from."""
        return self.baseline(user, item) if self.p.get("baseline") else self.user_mean(user)

    def hop_trust(self, hops):
        return float(self.p.get("hop_trust", "1").split("+")[:hops][-1])

    def predict(self, user, item):
        """prediction, support, source"""
        if terms := user in self.ratings and self.deviations(user, item):
            weight = sum(abs(w) for w, _ in terms)
            shift = sum(w * d for w, d in terms) / (weight + self.p["damping"]) if weight else 0
            return np.clip(self.start(user, item) + shift, self.low, self.high), len(terms), "model"
        if self.p.get("baseline") and user in self.ratings:
            return np.clip(self.baseline(user, item), self.low, self.high), 0, "baseline"
        if self.ratings.get(user):
            return self.user_mean(user), 0, "user-mean"
        if item in self.raters:
            return np.mean(list(self.raters[item].values())), 0, "item-mean"
        return self.mean, 0, "global-mean"

    def scores(self, user, n):
        unseen = [item for item in self.context["items"] if item not in self.seen[user]]
        if self.p["rank"] == "prediction":
            predictions = {item: self.predict(user, item) for item in unseen}
            return {item: value for item, (value, support, _) in predictions.items() if support}
        return {item: self.evidence(user, item) for item in unseen}

    def evidence(self, user, item):
        votes = self.votes(user, item)
        if self.p["rank"] == "frequency":
            return len(votes)
        return sum(weight * (rating - self.pivot) for weight, rating in votes)

    def recommend(self, user, n):
        """[(item, score, source)]"""
        known = user in self.ratings
        scores = self.scores(user, n) if known else {}
        neutral = 0.0
        if self.p["rank"] == "prediction":
            neutral = self.user_mean(user) if known else self.mean
        rows = []
        for item in self.context["items"].keys() - self.seen.get(user, {}).keys():
            score = scores.get(item, neutral)
            source = "popular" if round(score - neutral, 9) == 0 else "model"
            if source == "popular" and item not in self.raters:
                continue
            popularity = len(self.raters[item]) if source == "popular" else 0
            rows.append(
                (
                    -round(neutral if source == "popular" else score, 9),
                    source == "popular" and np.mean([*self.raters[item].values()]) <= self.pivot,
                    -popularity,
                    item,
                    score,
                    source,
                )
            )
        return [row[3:] for row in sorted(rows)[:n]]


class Neighbours(Twin):
    def vectors(self):
        """The nodes' ratings by feature, and the features' by node."""
        raise NotImplementedError

    def weight(self, source, target):
        p, (nodes, features) = self.p, self.vectors()
        a, b = nodes[source], nodes[target]
        both = sorted(a.keys() & b.keys())
        if len(both) < p["min_overlap"]:
            return 0.0, len(both)

        def on(keys, missing=0.0):
            return (np.array([vector.get(key, missing) for key in keys]) for vector in (a, b))

        def rarity(keys):
            active = sum(bool(vector) for vector in nodes.values())
            return np.array(
                [math.log(active / len(features[key])) if p["iuf"] else 1 for key in keys]
            )

        union = sorted(a.keys() | b.keys())
        (x, y), (whole_x, whole_y) = on(both), on(union)
        match p["similarity"]:
            case "pearson" if p["default_vote"] != "off":
                x, y = on(union + [None] * p["extra_items"], p["default_vote"])
                weight = cosine(x - x.mean(), y - y.mean())
            case "pearson" if p["iuf"]:
                f = rarity(both)
                x, y = ((v - f @ v / max(f.sum(), 1e-300)) * np.sqrt(f) for v in (x, y))
                weight = cosine(x, y)
            case "pearson":
                weight = cosine(x - np.mean(list(a.values())), y - np.mean(list(b.values())))
            case "pearson-baseline":
                order = 1 if nodes is self.ratings else -1
                x, y = (
                    np.array([self.centred(*(node, key)[::order], True) for key in both])
                    for node in (source, target)
                )
                weight = cosine(x, y)
            case "adjusted-cosine":
                means = np.array([np.mean(list(features[key].values())) for key in both])
                weight = cosine(x - means, y - means)
            case "constrained-pearson":
                weight = cosine(x - (self.low + self.high) / 2, y - (self.low + self.high) / 2)
            case "cosine":
                weight = cosine(x * rarity(both), y * rarity(both))
            case "full-cosine":
                weight = cosine(whole_x * rarity(union), whole_y * rarity(union))
            case "msd":
                msd, most = np.mean((x - y) ** 2), p["max_msd"]
                weight = 1 / (1 + msd) if most == "off" else max(0, (most - msd) / most)
            case "euclidean":
                weight = 1 / (1 + np.linalg.norm(whole_x - whole_y))
            case "jaccard":
                weight = len(both) / len(union)
            case "co-occurrence":
                weight = len(both)
            case "conditional":
                weight = len(both) / len(a)
        weight = (
            np.sign(weight) * abs(weight) ** p["amplify"] * len(both) / (len(both) + p["shrink"])
        )
        return round(weight, 12) if p["negative"] or weight > 0 else 0.0, len(both)

    def make_edges(self):
        """{(source, target): {weight, overlap}}"""
        nodes, edges = self.vectors()[0], {}
        for owner in nodes:
            flip = -1 if self.p.get("keep_by") == "source" else 1
            pairs = {other: (other, owner)[::flip] for other in nodes if other != owner}
            found = {other: self.weight(*pair) for other, pair in pairs.items()}
            for other in strongest({o: w for o, (w, _) in found.items() if w}, self.p["keep"]):
                edges[pairs[other]] = dict(zip(("weight", "overlap"), found[other], strict=True))
        return edges

    def neighbours(self, target, ratings, count="all"):
        weights = {s: self.edges[s, target]["weight"] for s in ratings if (s, target) in self.edges}
        return [(other, weights[other], ratings[other]) for other in strongest(weights, count)]


class UserKNN(Neighbours):
    def vectors(self):
        return self.ratings, self.raters

    def votes(self, user, item):
        return [(w, r) for _, w, r in self.neighbours(user, self.raters.get(item, {}))]

    def deviations(self, user, item):
        nearest = self.neighbours(user, self.raters.get(item, {}), self.p["k"])
        return [
            (
                w * self.hop_trust(self.edges[other, user].get("hops", 1)),
                r - self.start(other if self.p["center"] else user, item),
            )
            for other, w, r in nearest
        ]


class ItemKNN(Neighbours):
    def vectors(self):
        return self.raters, self.ratings

    def votes(self, user, item):
        return [(w, r) for _, w, r in self.neighbours(item, self.ratings[user])]

    def deviations(self, user, item):
        nearest = self.neighbours(item, self.ratings[user], self.p["k"])
        return [(w, r - self.start(user, other)) for other, w, r in nearest]


class Predictability(Twin):
    """Paths are listed one by one, by networkx."""

    def fit_line(self, x, y):
        transform = self.p["transform"]
        if transform == "linear":
            spread = ((y - y.mean()) ** 2).sum() + self.p["ridge"]
            if spread < 1e-9:
                return None
            slopes = [((x - x.mean()) @ (y - y.mean()) + self.p["ridge"]) / spread]
        else:
            slopes = [1] if transform == "shift" else [1, -1]
        lines = []
        for s in slopes:
            shifts = [np.mean(x - s * y)]
            if transform == "integer":
                nearest = math.floor(shifts[0] / self.step + 0.5 + 1e-9)
                shifts = [(nearest + move) * self.step for move in sorted(range(-25, 26), key=abs)]
            lines += [(round(np.mean(abs(x - s * y - t)), 12), s, t) for t in shifts]
        error, s, t = min(lines, key=lambda line: line[0])
        evidence = cosine(x - x.mean(), y - y.mean()) * math.sqrt(len(x) - 1) * (-1 if s < 0 else 1)
        return {"error": error, "s": s, "t": t, "evidence": round(evidence, 12)}

    def weights(self, user, horted):
        """Of the HORTS and the PREDICTS edges that a user may keep."""
        p, mine = self.p, self.ratings[user]
        lines = {other: line for other, line in horted.items() if line["error"] < p["beta"]}
        shared = {o: sorted(mine.keys() & theirs.keys()) for o, theirs in self.ratings.items()}
        shared = {
            o: both for o, both in shared.items() if o != user and len(both) >= p["min_overlap"]
        }
        shrunk = {other: len(both) / (len(both) + p["shrink"]) for other, both in shared.items()}
        if p["min_evidence"] != "off":
            luck = math.sqrt(2 * math.log(sum(map(bool, self.ratings.values()))))
            lines = {o: e for o, e in lines.items() if e["s"] >= 0 or e["evidence"] >= luck}
        agreements, count = {}, p["keep"]
        for other, both in shared.items():
            x, y = (np.array([self.centred(u, i, True) for i in both]) for u in (user, other))
            agreement = round(cosine(x, y) * shrunk[other], 12)
            if agreement > 0 or (agreement and p["transform"] != "shift"):
                agreements[other] = agreement
        count = count if count == "all" or p["transform"] == "shift" else 2 * count
        candidates = strongest(agreements, count)
        ample = sum(len(shared[other]) >= 5 for other in candidates)
        if p["min_evidence"] == "off" or ample < (20 if count == "all" else min(20, p["keep"])):
            weights = {o: (1 - line["error"] / p["beta"]) * shrunk[o] for o, line in lines.items()}
            if p["baseline"]:
                kept = {o: len(shared[o]) for o in strongest(weights, p["keep"])}
                weights = {o: round(weights[o], 12) * n / (n + 10) for o, n in kept.items()}
            return {other: line["overlap"] for other, line in horted.items()}, weights
        return {other: agreements[other] for other in horted.keys() & candidates}, {
            other: abs(agreements[other])
            for other in lines.keys() & candidates
            if lines[other]["evidence"] >= p["min_evidence"]
            and (agreements[other] < 0) == (lines[other]["s"] < 0)
        }

    def make_edges(self):
        p, edges, self.horts = self.p, {}, {}
        self.step = np.diff(
            np.unique([r for rated in self.ratings.values() for r in rated.values()])
        ).min()
        for user, rated in self.ratings.items():
            horted = {}
            for other, theirs in self.ratings.items():
                both = sorted(rated.keys() & theirs.keys())
                needed = min(round(p["hort_fraction"] * len(rated), 9), p["hort_count"])
                if other != user and len(both) >= max(needed, p["min_overlap"]):
                    x, y = (np.array([vector[item] for item in both]) for vector in (rated, theirs))
                    if line := self.fit_line(x, y):
                        horted[other] = line | {"overlap": len(both)}
            ranks, weights = self.weights(user, horted)
            for other in strongest(ranks, p["keep"]):
                self.horts[user, other] = {
                    k: v for k, v in horted[other].items() if k != "evidence"
                }
            for other in strongest(weights, p["keep"]):
                edges[other, user] = horted[other] | {"weight": round(weights[other], 12)}
        backwards = nx.DiGraph([(target, source) for source, target in edges])
        backwards.add_nodes_from(self.ratings)
        self.routes = {
            user: {
                other: paths
                for other, paths in nx.single_source_all_shortest_paths(backwards, user)
                if 1 < len(paths[0]) <= p["max_depth"] + 1
            }
            for user in self.ratings
        }
        return edges

    def nearest(self, user, item):
        routes = {o: paths for o, paths in self.routes[user].items() if item in self.ratings[o]}
        length = min((len(paths[0]) for paths in routes.values()), default=0)
        return {other: paths for other, paths in routes.items() if len(paths[0]) == length}

    def strength(self, path):
        return math.prod(self.edges[far, near]["weight"] for near, far in pairwise(path))

    def value(self, path, item):
        value = self.ratings[path[-1]][item]
        for far, near in pairwise(reversed(path)):
            value = self.edges[far, near]["s"] * value + self.edges[far, near]["t"]
        return value

    def deviations(self, user, item):
        nearest = self.nearest(user, item)
        strengths = {
            other: round(sum(map(self.strength, paths)), 9) for other, paths in nearest.items()
        }
        paths = [path for other in strongest(strengths, self.p["k"]) for path in nearest[other]]
        return [
            (
                (self.strength(path) if self.p["weighted"] else 1) * self.hop_trust(len(path) - 1),
                self.value(path, item) - self.start(user, item),
            )
            for path in paths
        ]

    def votes(self, user, item):
        paths = [path for paths in self.nearest(user, item).values() for path in paths]
        if self.p["rank"] == "frequency":
            return [path for path in paths if len(path) == 2]
        every = [len(path) for paths in self.routes[user].values() for path in paths]
        return [(0.5 ** (len(p) - 2) / every.count(len(p)), self.value(p, item)) for p in paths]

    def scores(self, user, n):
        scores = super().scores(user, n)
        if self.p["rank"] != "evidence" or self.p["enough_users"] == "all":
            return scores
        for length in range(2, self.p["max_depth"] + 2):
            near = [other for other, paths in self.routes[user].items() if len(paths[0]) <= length]
            met = {
                i: s for i, s in scores.items() if any(i in self.ratings[other] for other in near)
            }
            if (
                len(near) >= self.p["enough_users"]
                and sum(round(s, 9) > 0 for s in met.values()) >= n
            ):
                return met
        return scores


class ItemToItem(ItemKNN):
    def weight(self, source, target):
        weight, overlap = super().weight(source, target)
        return weight if overlap > self.p["q"] else 0.0, overlap


class Trust(UserKNN):
    def direct(self, user):
        """{other: (trust, confidence, overlap)}"""
        p, mine, found = self.p, self.ratings[user], {}
        active = strongest({o: len(r) for o, r in self.ratings.items()}, p["candidates"])
        overlaps = {
            o: sorted(mine.keys() & theirs.keys())
            for o, theirs in self.ratings.items()
            if o != user and o in active
        }
        for other, both in overlaps.items() if p["sources"] != "stated" else ():
            if (n := len(both)) >= p["min_overlap"]:
                x, y = (
                    np.array([self.centred(u, i, p["baseline"]) for i in both])
                    for u in (user, other)
                )
                trust = (
                    n / math.sqrt(len(mine) * len(self.ratings[other]))
                    if self.implicit
                    else cosine(x, y)
                )
                if trust := round(trust * n / (n + p["shrink"]), 12):
                    found[other] = trust, round(n / max(map(len, overlaps.values())), 12), n
        stated = self.context["trust"] if p["sources"] != "ratings" else {}
        for (truster, other), weight in stated.items():
            trust = weight / max(map(abs, stated.values()))
            if truster == user and (
                trust <= 0 or math.prod(found.get(other, (0,))[:2]) < trust * 0.5
            ):
                found[other] = trust, 0.5, 1
        return found

    def kept(self, found, count):
        weights = {
            other: round(trust * confidence, 12) for other, (trust, confidence, *_) in found.items()
        }
        usable = {o: w for o, w in weights.items() if w > 0 or (w < 0 and self.p["negative"])}
        return {other: found[other] for other in strongest(usable, count)}

    def merged(self, paths):
        """Each path is its legs' (trust, confidence, overlap)."""
        rows = []
        for legs in paths:
            trusts, confidences, overlaps = np.array(legs).T
            trust = np.average(abs(trusts), weights=overlaps) * np.sign(trusts).prod()
            rows.append((trust, confidences.prod(), -np.var(trusts)))
        if self.p["paths"] in ("average", "weighted"):
            trusts, confidences, _ = np.array(rows).T
            weights = confidences if self.p["paths"] == "weighted" else None
            return np.average(trusts, weights=weights), confidences.max()
        merit = 1 if self.p["paths"] == "max-confidence" else 2
        return max(rows, key=lambda row: (round(row[merit], 12), round(row[0], 12), row[1]))[:2]

    def inferred(self, user, direct, legs):
        reached, paths, found = (
            {user, *direct},
            [(other, [leg]) for other, leg in legs[user].items()],
            {},
        )
        for hops in range(2, self.p["max_depth"] + 1):
            paths = [
                (other, [*path, leg])
                for end, path in paths
                for other, leg in legs[end].items()
                if other not in reached and sum(trust < 0 for trust, *_ in [*path, leg]) < 2
            ]
            for other in {end for end, _ in paths}:
                trust, confidence = self.merged([path for end, path in paths if end == other])
                found[other] = round(trust, 12), round(confidence, 12), 0, hops
                reached.add(other)
            if self.p["keep"] != "all" and len(paths) > self.p["keep"]:
                keys = [(-round(math.prod(leg[1] for leg in path), 12), end) for end, path in paths]
                bar = sorted(keys)[self.p["keep"] - 1]
                paths = [path for path, key in zip(paths, keys, strict=True) if key <= bar]
        return found

    def make_edges(self):
        keep, direct = self.p["keep"], {user: self.direct(user) for user in self.ratings}
        legs = {user: self.kept(found, keep) for user, found in direct.items()}
        self.stored = {}
        for user in self.ratings:
            room = keep if keep == "all" else keep - len(legs[user])
            far = self.kept(self.inferred(user, direct[user], legs), room)
            for other, values in ({o: (*leg, 1) for o, leg in legs[user].items()} | far).items():
                self.stored[user, other] = dict(
                    zip(("weight", "confidence", "overlap", "hops"), values, strict=True)
                )
        self.p = self.p | {"center": True}
        return {
            pair[::-1]: {"weight": e["weight"] * e["confidence"], "hops": e["hops"]}
            for pair, e in self.stored.items()
        }


class ClusterSmoothing(UserKNN):
    """The smoothed matrix in full. Who is in which cluster is given."""

    def cluster_deviation(self, cluster, item, prior):
        deviations = {u: self.centred(u, item, self.p["baseline"]) for u in self.raters[item]}
        members = [d for user, d in deviations.items() if self.context["members"][user] == cluster]
        total = sum(members) + prior * np.mean(list(deviations.values()))
        return total / (len(members) + prior) if members or prior else 0.0

    def smoothed(self, user, item):
        """What it counts for, and its deviation."""
        if item in self.ratings[user]:
            return 1 - self.p["lambda"], self.centred(user, item, self.p["baseline"])
        return self.p["lambda"], self.cluster_deviation(
            self.context["members"][user], item, self.p["prior"]
        )

    def make_edges(self):
        p, members, edges = self.p, self.context["members"], {}
        for user in members:
            mine = sorted(self.ratings[user])
            x = np.array([self.centred(user, item, p["baseline"]) for item in mine])
            nearness = {
                cluster: cosine(
                    x, np.array([self.cluster_deviation(cluster, i, p["prior"]) for i in mine])
                )
                for cluster in set(members.values())
            }
            candidates = []
            for cluster in sorted(
                nearness, key=lambda cluster: (-round(nearness[cluster], 12), cluster)
            ):
                if len(candidates) < max(1, p["preselect"] * len(members)):
                    candidates += [other for other in members if members[other] == cluster]
            weights = {}
            for other in set(candidates) - {user}:
                if (n := len(self.ratings[other].keys() & set(mine))) >= p["min_overlap"]:
                    weight = cosine(
                        x, np.array([math.prod(self.smoothed(other, item)) for item in mine])
                    )
                    weight = round(weight * n / (n + p["shrink"]), 12)
                    if weight > 0 or (weight < 0 and p["negative"]):
                        weights[other] = weight
            edges |= {
                (other, user): {"weight": weights[other]} for other in strongest(weights, p["keep"])
            }
        return edges

    def deviations(self, user, item):
        neighbours = [
            (s, e["weight"])
            for (s, t), e in self.edges.items()
            if t == user and item in self.raters
        ]
        terms = []
        for other, weight in neighbours:
            share, deviation = self.smoothed(other, item)
            if item in self.ratings[other]:
                deviation = self.ratings[other][item] - self.start(other, item)
            terms.append((weight, share, deviation))
        return [(share * weight, deviation) for weight, share, deviation in terms if share]


class ContentVectors:
    def vectors(self):
        rows = self.context[self.p["of"]]
        vectors = {node: [] for node in rows}
        for name, kind in (feature.split(":") for feature in self.p["features"].split("+")):
            if kind == "category":
                for category in sorted({c for row in rows.values() for c in row[name].split("|")}):
                    for node, row in rows.items():
                        vectors[node].append(category in row[name].split("|"))
            else:
                values = np.array([row[name] for row in rows.values()], float)
                scaled = (
                    (values - values.mean()) / values.std() if self.p["standardize"] else values
                )
                for node, value in zip(rows, scaled, strict=True):
                    vectors[node].append(value)
        self.features = {node: np.array(vector, float) for node, vector in vectors.items()}
        self.p = self.p | {"center": True}
        return self.features, None

    def weight(self, source, target):
        x, y = self.features[source], self.features[target]
        weight = (
            cosine(x, y) if self.p["similarity"] == "cosine" else 1 / (1 + np.linalg.norm(x - y))
        )
        return round(weight, 12) if weight > 0 or self.p["negative"] else 0.0, 0


def content(parameters, *data):
    rule = ItemKNN if parameters["of"] == "items" else UserKNN
    return type("Content", (ContentVectors, rule), {})(parameters, *data)


class RP3beta(ItemKNN):
    def walk(self, source, target, beta):
        both = self.raters[source].keys() & self.raters[target].keys()
        steps = [1 / len(self.raters[source]) / len(self.ratings[user]) for user in both]
        weight = sum(step ** self.p["alpha"] for step in steps) / len(self.raters[target]) ** beta
        return round(weight, 12), len(both)

    def weight(self, source, target):
        return self.walk(source, target, self.p["beta"])

    def make_edges(self):
        self.p = self.p | {"keep_by": "source"}
        return super().make_edges()


class ItemRidge(RP3beta):
    def make_edges(self):
        p, items, edges = self.p, sorted(self.raters), {}
        x = np.array(
            [[item in rated for item in items] for rated in self.ratings.values() if rated], float
        )
        gram = x.T @ np.diag(x.sum(1) ** -p["user_discount"]) @ x
        for j, target in enumerate(items):
            walks = {
                source: self.walk(source, target, 0)[0] for source in items if source != target
            }
            sources = strongest({source: w for source, w in walks.items() if w}, p["keep"])
            c = [items.index(source) for source in sources]
            penalty = np.diag(p["ridge"] + p["dropout"] * x.sum(0)[c])
            for source, weight in zip(
                sources, np.linalg.solve(gram[np.ix_(c, c)] + penalty, gram[c, j]), strict=True
            ):
                given = [*self.raters[target].values(), self.mean]
                weight *= np.clip((np.mean(given) - self.pivot) / (self.mean - self.pivot), 0, 1)
                if round(weight, 12) > 0 or (round(weight, 12) and p["negative"]):
                    edges[source, target] = {"weight": round(weight, 12)}
        return edges


class Popular(Twin):
    def make_edges(self):
        self.p = self.p | {"rank": "evidence"}
        return {("0", item): {"value": len(raters)} for item, raters in self.raters.items()}

    def evidence(self, user, item):
        return self.edges.get(("0", item), {"value": 0})["value"]

    def deviations(self, user, item):
        return []


class OwnItems(Popular):
    """With no times and no other events, every item of a history is seen. See test_yardsticks."""

    def make_edges(self):
        super().make_edges()
        return {}


class Bias(Popular):
    def make_edges(self):
        self.p = self.p | {"rank": "evidence"}
        return {("0", item): {"value": bias} for item, bias in self.item_bias.items()}

    def correction(self, user, item):
        """What the neighbours add, and how many there are."""
        return 0, 0

    def predict(self, user, item):
        if user not in self.ratings or item not in self.raters:
            return super().predict(user, item)
        shift, support = self.correction(user, item)
        return np.clip(self.baseline(user, item) + shift, self.low, self.high), support + 1, "model"


class BaselineKNN(Bias, ItemKNN):
    evidence = Twin.evidence

    def weight(self, source, target):
        both = sorted(self.raters[source].keys() & self.raters[target].keys())
        x, y = (np.array([self.residual(user, item) for user in both]) for item in (source, target))
        weight = round(cosine(x, y) * len(both) / (len(both) + self.p["shrink"]), 12) if both else 0
        return weight if self.p["negative"] or weight > 0 else 0.0, len(both)

    def make_edges(self):
        self.edges = ItemKNN.make_edges(self)
        return self.with_slopes_and_offsets() if self.p["learn"] else self.edges

    def with_slopes_and_offsets(self):
        for item, raters in self.raters.items():
            sources = [source for source, target in self.edges if target == item]
            rows = np.zeros((len(raters), 2, len(sources)))
            for row, user in zip(rows, raters, strict=True):
                nearest = self.neighbours(item, self.ratings[user], self.p["k"])
                for source, _, _ in nearest:
                    row[:, sources.index(source)] = (
                        np.array([self.residual(user, source), 1]) / len(nearest) ** 0.5
                    )
            x, y = rows.reshape(len(raters), -1), [self.residual(user, item) for user in raters]
            penalty = np.diag(np.repeat([self.p["ridge"], self.p["offset_ridge"]], len(sources)))
            fitted = np.linalg.solve(x.T @ x + penalty, x.T @ y).reshape(2, -1)
            for source, slope, offset in zip(sources, *fitted, strict=True):
                self.edges[source, item] |= {"slope": slope, "offset": offset}
        return self.edges

    def correction(self, user, item):
        nearest = self.neighbours(item, self.ratings[user], self.p["k"])
        terms = [
            (self.edges[source, item], self.residual(user, source)) for source, _, _ in nearest
        ]
        if not terms:
            return 0, 0
        plain = sum(e["weight"] * x for e, x in terms) / (
            sum(abs(e["weight"]) for e, _ in terms) + self.p["damping"]
        )
        fitted = (
            sum(e.get("slope", 0) * x + e.get("offset", 0) for e, x in terms) / len(terms) ** 0.5
        )
        return (1 - self.p["learn"]) * plain + self.p["learn"] * fitted, len(terms)


class RatingBlend(BaselineKNN):
    """The learned weights are given."""

    def weight(self, source, target):
        x, y = (
            np.array(
                [
                    1 + self.residual(u, i) / self.spread if i in rated else 0
                    for u, rated in self.ratings.items()
                ]
            )
            for i in (source, target)
        )
        n = len(self.raters[source].keys() & self.raters[target].keys())
        weight = (
            max(cosine(x, y), 0) ** 2 * n / (n + self.p["shrink"])
            if n >= self.p["min_overlap"]
            else 0
        )
        return round(weight, 12), n

    def make_edges(self):
        self.p, self.weights = self.p | {"baseline": True}, self.context["weights"]
        self.spread = np.std(
            [self.residual(u, i) for u, rated in self.ratings.items() for i in rated]
        )
        edges, self.edges = ItemKNN.make_edges(self), {}
        for item, raters in self.raters.items():
            weights = {
                source: e["weight"] for (source, target), e in edges.items() if target == item
            }
            self.edges |= {(s, item): edges[s, item] for s in strongest(weights, 4 * len(raters))}
        depth = sum(name.startswith("hop") for name in self.weights)
        settings = {
            "baseline": True,
            "keep": self.p["keep_users"],
            "max_depth": depth,
            "shrink": 25,
        }
        settings |= {"sources": "both", "paths": "weighted", "negative": False, "candidates": 5000}
        trust = Trust(self.p | settings, self.ratings, self.seen, False, self.context)
        self.trusts = trust.stored if depth else {}
        return self.with_slopes_and_offsets()

    def habit(self, user, item, trait, ridge):
        """The trait's mean over the user's items, the item's distance from it, and their slope."""
        mine = list(self.ratings[user])
        usual = np.mean([trait(i) for i in mine]) if mine else 0
        x = np.array([trait(i) - usual for i in mine])
        return (
            usual,
            trait(item) - usual,
            x @ [self.residual(user, i) for i in mine] / (x @ x + ridge),
        )

    def parts(self, user, item):
        """And how many edges they rest on."""
        star = (self.high - self.low) / 4
        usual, better, consensus = self.habit(user, item, self.item_bias.get, 8 * star**2)
        _, wider, taste = self.habit(user, item, lambda i: math.log(len(self.raters[i])), 60)
        neighbours = self.neighbours(item, self.ratings[user], self.p["k"])
        near = [(self.edges[i, item], self.residual(user, i)) for i, _, _ in neighbours]
        root, weight = math.sqrt(len(near) or 1), sum(e["weight"] for e, _ in near)
        parts = {
            "user bias": self.user_bias[user],
            "choice of items": usual,
            "item bias": self.item_bias[item],
            "consensus": consensus * better,
            "popularity": 0.1 * star * wider if self.ratings[user] else 0,
            "taste for popularity": taste * wider,
            "similar items": sum(e["weight"] * x for e, x in near) / (weight + self.p["damping"])
            if near
            else 0,
            "slopes": sum(e["slope"] * x for e, x in near) / root,
            "offsets": sum(e["offset"] for e, _ in near) / root,
        }
        trusted = {o: self.trusts[user, o] for o in self.raters[item] if (user, o) in self.trusts}
        for hops in range(1, 7):
            weights = {
                o: e["weight"] * e["confidence"] for o, e in trusted.items() if e["hops"] == hops
            }
            total = sum(w * self.residual(other, item) for other, w in weights.items())
            parts[f"hop {hops}"] = total / (sum(weights.values()) + 0.5)
        return parts, len(near) + len(trusted)

    def predict(self, user, item, time=None):
        if user not in self.ratings or item not in self.raters:
            return Twin.predict(self, user, item)
        (parts, edges), weights = self.parts(user, item), self.weights
        windows = {"second": (1, 2), "minute": (60, 4), "ten minutes": (600, 8), "day": (86400, 10)}
        prediction, sitting = self.mean, 0
        for name, (seconds, damping) in (
            windows.items() if time and "within a day" in weights else ()
        ):
            near = [
                i
                for i in self.ratings[user]
                if abs(self.context["times"][user, i] - time) <= seconds
            ]
            weight = weights[f"within {'a ' * (name != 'ten minutes')}{name}"]
            prediction += weight * sum(self.residual(user, i) for i in near) / (len(near) + damping)
            sitting = len(near) / (len(near) + damping) if name == "ten minutes" else sitting
        for name, value in parts.items():
            alone, together = weights.get(name, 0), weights.get(f"in a sitting, {name}", 0)
            prediction += ((1 - sitting) * alone + sitting * together) * value
        return np.clip(prediction, self.low, self.high), edges + 1, "model"


TWINS = {
    "rating-blend": RatingBlend,
    "rp3beta": RP3beta,
    "item-ridge": ItemRidge,
    "popular": Popular,
    "history": OwnItems,
    "bias": Bias,
    "baseline-knn": BaselineKNN,
    "user-knn": UserKNN,
    "item-knn": ItemKNN,
    "predictability": Predictability,
    "item-to-item": ItemToItem,
    "trust": Trust,
    "cluster-smoothing": ClusterSmoothing,
    "content": content,
}
