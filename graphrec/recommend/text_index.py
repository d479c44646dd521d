"""Finding texts by their words, or by a misspelling, without reading them all."""

from bisect import bisect_left
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphrec.core.text import TEXT
from graphrec.kernels.arrays import Indices, Integers

# Catalogues write "Matrix, The (1999)" for what people call "the matrix".
REMARKS, _ARTICLE = r"\s\([^()]*\)", r"^(the|an?) |,\s*(the|an?)\s*$"
_PUNCTUATION = "[\\s!-/:-@\\[-`{-~\u00b7\u2010-\u2027]+"
_LEAST_LIKENESS = 0.8
# These bound the work for a misspelling: the occurrences of its rarest trigrams that are counted,
# and the texts sharing most of them that are compared with it.
_MOST_COUNTED, _MOST_COMPARED = 100_000, 40


def _plain(texts: pd.Series) -> pd.Series:
    """Words with one space between, without case, accents or punctuation."""
    texts = texts.str.normalize("NFKD").str.lower()
    texts = texts.str.replace("[\u0300-\u036f'\u2019]", "", regex=True)
    return texts.str.replace(_PUNCTUATION, " ", regex=True).str.strip()


def _bare(texts: pd.Series) -> pd.Series:
    """The plain form, also without an article or remarks in brackets."""
    short = texts.str.lower().str.replace(REMARKS, "", regex=True)
    return _plain(short.str.replace(_ARTICLE, "", regex=True))


class TextIndex:
    """Texts by id. Every answer is their positions. Each part is built on first use."""

    def __init__(self, texts: pd.Series) -> None:
        self.texts = texts

    @classmethod
    def of(cls, text: str) -> "TextIndex":
        """One text to look for."""
        return cls(pd.Series([text], dtype=TEXT))

    @cached_property
    def plain(self) -> pd.Series:
        return _plain(self.texts)

    @cached_property
    def bare(self) -> pd.Series:
        return _bare(self.texts)

    @cached_property
    def _words(self) -> tuple[pa.Array, Indices]:
        """Every occurrence of a word, in alphabetical order, and the text that it is in."""
        lists = pc.split_pattern(pa.chunked_array(pa.array(self.plain)).combine_chunks(), " ")
        words, owners = pc.list_flatten(lists), pc.list_parent_indices(lists)
        order = pc.sort_indices(words)
        return words.take(order), owners.take(order).to_numpy().astype(np.uint32)

    def with_words(self, wanted: "TextIndex", whole: bool = False) -> Integers:
        """The texts that have each wanted word or, unless `whole`, a word that starts with it."""
        (words, owners), fits = self._words, np.ones(len(self.texts), bool)
        for word in set(wanted.plain.item().split()):
            first, last = (
                bisect_left(words, bound, key=lambda entry: entry.as_py())
                for bound in (word, word + ("\0" if whole else "\U0010ffff"))
            )
            has_word = np.zeros_like(fits)
            has_word[owners[first:last]] = True
            fits &= has_word
        return np.flatnonzero(fits)

    def equal(self, wanted: "TextIndex", form: str) -> Integers:
        """The texts that equal the wanted one as "texts", in "plain" form or in "bare" form."""
        text = getattr(wanted, form).item()
        return np.flatnonzero(getattr(self, form) == text) if text else np.zeros(0, np.int64)

    @cached_property
    def _trigrams(self) -> Integers:
        """Each run of three bytes in a bare text, times 2**32, plus the text's position. Sorted."""
        joined = "\0".join((" " + self.bare + " ").tolist()).encode()
        letters = np.frombuffer(joined + b"\0\0", np.uint8)
        keys = np.zeros(len(joined), np.int64)
        for place in range(3):
            keys <<= 8
            keys |= letters[place : place + len(joined)]
        keys <<= 32
        keys |= np.cumsum(letters[:-2] == 0, dtype=np.uint32)
        keys = keys[(letters[:-2] > 0) & (letters[1:-1] > 0) & (letters[2:] > 0)]
        keys.sort()
        return keys

    @cached_property
    def _lengths(self) -> Integers:
        return np.asarray(self.bare.str.len(), np.int64)

    def close_to(self, wanted: "TextIndex", count: int) -> Integers:
        """The texts in up to `count` spellings that are like the wanted one, the closest first."""
        text, keys, trigrams = wanted.bare.item(), self._trigrams, np.unique(wanted._trigrams)
        firsts, lasts = (np.searchsorted(keys, trigrams + step) for step in (0, 1 << 32))
        rarest = np.argsort(lasts - firsts)
        rarest = rarest[np.cumsum((lasts - firsts)[rarest]) <= _MOST_COUNTED]
        owners = np.concatenate([keys[:0], *(keys[firsts[at] : lasts[at]] for at in rarest)])
        candidates, shared = np.unique(owners.astype(np.uint32), return_counts=True)
        likeness = shared / (self._lengths[candidates] + len(text))
        best = np.sort(candidates[np.argsort(-likeness, kind="stable")[:_MOST_COMPARED]])
        spellings = self.bare.iloc[best]
        close = get_close_matches(text, set(spellings), count, _LEAST_LIKENESS)
        places = pd.Index(close, dtype=TEXT).get_indexer(pd.Index(spellings))
        return best[places >= 0][np.argsort(places[places >= 0], kind="stable")].astype(np.int64)
