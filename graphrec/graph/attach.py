"""Using a Neo4j graph that is already there."""

from collections.abc import Sequence

from graphrec.graph.base import GraphBase
from graphrec.operations.attach import AttachReport, attach, attachment_from
from graphrec.operations.suggest_attach import AttachSuggestion, suggest


class AttachMethods(GraphBase):
    def attach(
        self,
        *,
        user: str,
        item: str,
        rating: str,
        title: str | None = None,
        time: str | None = None,
        scale: tuple[float, float] | None = None,
        events: str | Sequence[str] = (),
        properties: str | Sequence[str] = (),
        trust: str | None = None,
    ) -> AttachReport:
        """Use a Neo4j graph that is already there, in place of `load`. Nothing is copied.

        Args:
            user, item: "Label.key".
            rating: The relationship from user to item, "TYPE", or two with an order between
                them, "PLACED/CONTAINS". Add ".property" for its rating or quantity.
            title: A property of the items.
            time: A property of either relationship, or of the order.
            scale: The lowest and the highest rating, if not those observed.
            events: Lesser events, such as "VIEWED". Add ".property" for a time with another name.
            properties: Items' properties on neighbouring nodes, as "[NAME=]TYPE.property".
            trust: A relationship between users, as "TYPE" or "TYPE.weight".

        Example:
            >>> with graphrec.connect("neo4j://localhost") as shop:  # doctest: +SKIP
            ...     shop.attach(user="Customer.no", item="Product.sku", rating="PLACED/CONTAINS")
        """
        events, properties = ([x] if isinstance(x, str) else x for x in (events, properties))
        names = attachment_from(user, item, rating, title, time, events, properties, trust)
        with self._store.writing() as session:
            return attach(session, names, scale)

    def suggest_attach(self) -> AttachSuggestion:
        """Guess the arguments of `attach` from the database's labels, types and properties.

        Example:
            >>> with graphrec.connect("neo4j://localhost") as shop:  # doctest: +SKIP
            ...     shop.attach(**shop.suggest_attach().options)
        """
        with self._store.reading() as session:
            return suggest(session)
