"""The blend's rule, written out slowly from its description. It takes the edges as given."""

import math
from collections import Counter, defaultdict

SPANS = {"latest": 0.7, "recent": 3, "lasting": 20, "overall": math.inf}


class BlendTwin:
    """A history is a list of events: dicts of item, time (or None), order, type, count, rating."""

    def __init__(self, model, goal=None):
        self.learned, self.scale, self.goal = model.scoring.learned, model.scale, goal
        edges = model.edges.to_dict("records")
        self.loops = {e["source"]: e["weight"] for e in edges if e["source"] == e["target"]}
        self.edges = [e for e in edges if e["source"] != e["target"]]
        chose = model.edges_of("CHOSE")
        self.demand, self.bestsellers = (
            dict(chose[chose.source == cluster][["target", "value"]].to_numpy()) for cluster in "01"
        )

    def is_goal(self, event):
        return self.goal is None or event.get("type") in (None, self.goal)

    def counted(self, history):
        """Without returns, returned items or repeated rows; and with how many events follow each."""
        net = Counter()
        for event in filter(self.is_goal, history):
            net[event["item"]] += event.get("count", 1)
        rows = {}
        for event in sorted(history, key=lambda event: event.get("count", 1)):
            if event.get("count", 1) > 0 and net.get(event["item"], 1) > 0:
                rows.setdefault(tuple(map(event.get, ("item", "time", "order", "type"))), event)
        times = [event["time"] for event in rows.values() if event.get("time") is not None]
        return [
            event | {"later": sum(time > event["time"] for time in times)}
            if event.get("time") is not None
            else event | {"later": math.inf, "time": None}
            for event in rows.values()
        ]

    def gain(self, event):
        if "rating" in event and not self.learned.get("any rating"):
            return (event["rating"] - self.scale.pivot) / (self.scale.high - self.scale.pivot)
        return 1 if self.is_goal(event) else self.learned[f"gain of {event['type']}"]

    def votes(self, events, span):
        sums = Counter()
        for event in events:
            decay = 1 if span == math.inf else math.exp(-event["later"] / span)
            sums[event["item"]] += self.gain(event) * decay
        sums = {item: math.sqrt(total) if total > 1 else total for item, total in sums.items()}
        norm = math.sqrt(max(sum(map(abs, sums.values())), 1))
        return {item: total / norm for item, total in sums.items()}

    def own(self, events, item):
        if not self.scale.implicit:
            return 0
        counts, times = Counter(), [e["time"] for e in events if e["time"] is not None]
        now = max([self.learned.get("now", 0), *times])
        for event in (event for event in events if event["item"] == item):
            if self.is_goal(event):
                counts["times"] += 1
                counts["quantity"] += event.get("count", 1)
            else:
                counts[f"type {event['type']}"] += 1
            counts["last"] += event["later"] == 0
            counts["last but one"] += event["later"] == 1
            for span in (3, 20, 100):
                counts[f"within {span}"] += math.exp(-event["later"] / span)
            for days in (2, 30, 150) if (event["time"] or 0) >= 1e8 else ():
                counts[f"within {days} days"] += 0.5 ** ((now - event["time"]) / 86_400 / days)
        features = {name: math.log(1 + count) for name, count in counts.items()} | {
            "any": 1,
            "chosen": counts["times"] > 0,
            "history": math.log(len(events)),
            "visits": math.log(len({(event["time"], event.get("order")) for event in events})),
        }
        total = sum(self.learned.get(f"own: {name}", 0) * x for name, x in features.items())
        return total + self.loops.get(item, 0)

    def scores(self, history, basket=False, friends=()):
        """Every item's score that is not 0. `friends` are pairs of trust and liked items."""
        events = self.counted(history)
        own, scores = {event["item"] for event in events}, defaultdict(float)
        if not own:
            scores.update(self.bestsellers)
            for trust, liked in friends:
                for item in liked:
                    scores[item] += trust
        elif basket and self.learned.get("orders"):
            for edge in self.edges:
                scores[edge["target"]] += (edge["source"] in own) * edge["weight"] / len(own) ** 0.5
        else:
            for name, span in SPANS.items():
                votes = self.votes(events, span)
                for edge in self.edges:
                    scores[edge["target"]] += votes.get(edge["source"], 0) * edge[name]
            for item in own:
                scores[item] = self.learned.get("own share", 0) * scores[item]
                scores[item] += self.own(events, item)
            for item in self.demand.keys() - own if len(own) > basket else ():
                scores[item] += self.demand[item]
        return {item: score for item, score in scores.items() if abs(score) >= 5e-10}
