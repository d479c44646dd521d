"""A blend's terms in words that a shopper could read."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from graphrec.core.times import NO_TIME, is_clock_time
from graphrec.rules.blend_votes import DAY, Votes
from graphrec.rules.terms import number


class Reason(IntEnum):
    """The evidence that counts most in an edge. The numbers are stored."""

    SAME_USERS = 0
    SAME_ORDER = 1
    NEXT = 2
    ALIKE = 3
    SECOND_HOP = 4
    AGAIN = 5


_FOR = {
    Reason.SAME_USERS: "often {chosen} by people who {chose} {name}",
    Reason.SAME_ORDER: "often {chosen} together with {name}",
    Reason.NEXT: "often {chosen} next after {name}",
    Reason.ALIKE: "similar to {name}",
    Reason.SECOND_HOP: "goes with the same things as {name}",
}
_AGAINST = "less often {chosen} along with {name}"
_PAST = {
    **dict.fromkeys(["buy", "purchase", "transaction", "order"], "bought"),
    **dict.fromkeys(["view", "pv"], "viewed"),
    **dict.fromkeys(["cart", "addtocart", "add_to_cart"], "put in your cart"),
    "click": "clicked",
    "play": "played",
    "watch": "watched",
    "like": "liked",
}
_AGES = ((1, "today"), (2, "yesterday"), (7, "this week"), (14, "last week"))


class Wording(NamedTuple):
    """The phrases for one history."""

    votes: Votes
    today: int  # The time of the question, in seconds.

    @property
    def _verbs(self) -> tuple[str, str]:
        """What people do with items here: "they chose it" and "it is chosen"."""
        votes = self.votes
        if not votes.scale.implicit:
            return ("rated", "rated") if votes.learned.get("any rating") else ("liked", "liked")
        verb = _PAST.get((votes.histories.goal or "").lower())
        verb = verb or ("bought" if votes.learned.get("orders") else None)
        return (verb, verb) if verb else ("chose", "chosen")

    def edge(self, reason: int, weight: float, item: int, name: str) -> str:
        """An edge from an item of the history."""
        chose, chosen = self._verbs
        text = _FOR[Reason(reason)] if weight > 0 else _AGAINST
        link = text.format(chose=chose, chosen=chosen, name=name)
        if self.votes.baskets:
            return f"{link}, which is in the basket"
        log = self.votes.log
        events = np.flatnonzero(log.items == item)
        goals = events[log.is_goal(self.votes.histories.goal)[events]]
        latest = (goals if len(goals) else events)[-1]
        if self.votes.scale.implicit:
            did = self._did(log.types[latest], "")
        else:
            did = f"gave a {number(log.values[latest])}"
        return f"{link}, which you {did}{self._when(log.times[latest])}"

    def own(self, item: int) -> str:
        """The history's own events with an item."""
        if self.votes.baskets:
            return "it is in the basket"
        log = self.votes.log.only(self.votes.log.items == item)
        types, counts = np.unique(log.types, return_counts=True)
        parts = [
            self._did(code, " it") + {1: "", 2: " twice"}.get(count, f" {count:,} times")
            for code, count in zip(types.tolist(), counts.tolist(), strict=True)
        ]
        when = self._when(log.times[-1])
        return f"you {' and '.join(parts)}{', most recently' * bool(when and len(log) > 1)}{when}"

    def demand(self, bestseller: bool) -> str:
        dated, bought = self.votes.learned.get("now"), self._verbs[0] == "bought"
        if bestseller:
            kind = "bestseller" if bought else "favourite"
            return f"a recent {kind}" if dated else f"a {kind} of all time"
        if self._verbs[0] == "liked":
            return "popular and well liked"
        return ("selling fast" if bought else "popular now") if dated else "popular"

    def friend(self, name: str) -> str:
        return f"{name}, whom you trust, {self._verbs[0]} it"

    def _did(self, type_code: int, it: str) -> str:
        name = self.votes.log.type_names[type_code] if type_code >= 0 else None
        verb = self._verbs[0] if name is None else _PAST.get(name.lower(), f"chose ({name})")
        first, space, rest = verb.partition(" ")
        return f"{first}{it}{space}{rest}"

    def _when(self, time: int) -> str:
        if time == NO_TIME or not is_clock_time(time):
            return ""
        days = self.today // DAY - time // DAY
        month = np.datetime64(int(time), "s").item().strftime("in %B %Y")
        return " " + next((words for limit, words in _AGES if days < limit), month)
