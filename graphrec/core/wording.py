"""Small pieces of the text that people read."""


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 order", "1,200 orders"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
