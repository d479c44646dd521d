"""Helpers for the tests of reading."""

import re
import shlex

import pytest

import graphrec


def rows(ratings):
    """Each entry as a list, with None for one that is seen but not liked."""
    frame = ratings.to_frame().astype(object)
    return frame.where(frame.notna(), None).to_numpy().tolist()


def reader(folder):
    """`read_ratings` for text, in which " / " separates lines, or for any other source."""

    def saved(content, name):
        if not isinstance(content, str | bytes):
            return content
        content = content.replace(" / ", "\n").encode() if isinstance(content, str) else content
        (folder / name).write_bytes(content)
        return folder / name

    def read(content, **options):
        sides = {side: saved(options[side], side) for side in ("items", "users") if side in options}
        return graphrec.read_ratings(saved(content, "ratings.txt"), **options | sides)

    return read


def suggested(read, content, message):
    """The options that the refusal of `content` suggests, each as keyword arguments."""
    with pytest.raises(graphrec.GraphrecError, match=message) as refusal:
        read(content)
    found = re.findall(r"--([a-z-]+) ('[^']*'|\S+?(?=[.;,]?(?:\s|$)))", str(refusal.value))
    return [{name.replace("-", "_"): shlex.split(value)[0]} for name, value in found]
