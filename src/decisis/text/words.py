"""Compares texts by the words that they share, counts things in words, and shortens text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"[{_UNSPACED}]+|[^\\W\\d_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PART = re.compile(r"[A-Z]+(?![^A-Z])|[A-Z]?[^A-Z]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_COMMON_WORDS = """
    a about after all also an and any are as at be because been before but by can change code could do does
    each for from has have here how if in into is it its may must new no not now of on one only or other
    return self should so than that the their them then there these they this to use used was what when
    where whether which while who will with without would you
"""
_COMMON = frozenset(_COMMON_WORDS.split())

_CUT_MARK = re.compile(r" \[\d+ more characters\]")


def words(text: str) -> set[str]:
    """The distinctive words of a text: identifiers are split, and endings and common words are removed."""
    return set().union(*map(_words_of_token, set(unicodedata.normalize("NFKC", text).split())))


@lru_cache(maxsize=100_000)
def _words_of_token(token: str) -> tuple[str, ...]:
    return tuple(word for run in _RUN.findall(token) for word in _words_of_run(run))


@lru_cache(maxsize=100_000)
def _words_of_run(run: str) -> tuple[str, ...]:
    if _IS_UNSPACED.match(run):  # Korean, Japanese, Chinese, Thai: pairs of letters stand in for words.
        return tuple(run[at : at + 2] for at in range(max(len(run) - 1, 1)))
    parts = (part.lower() for part in _PART.findall(run))
    return tuple(_ENDING.sub("", part) for part in parts if len(part) > 1 and part not in _COMMON)


def overlap(one: set[str], other: set[str]) -> float:
    """The share of the smaller set that is also in the larger."""
    return len(one & other) / max(min(len(one), len(other)), 1)


def rarity(document_counts: Mapping[str, int], documents: int) -> dict[str, float]:
    """The weight of each word, from the number of documents that hold it."""
    return {word: math.log(1 + documents / count) for word, count in document_counts.items()}


def relevance(query: set[str], documents: Sequence[str], weights: Mapping[str, float] | None = None) -> list[float]:
    """A score for each document: BM25, with every word counted once."""
    bags = [words(document) for document in documents]
    weights = weights or rarity(Counter(word for bag in bags for word in bag & query), len(bags))
    average_size = max(sum(map(len, bags)) / max(len(bags), 1), 1)
    return [
        math.fsum(weights.get(word, 0) for word in bag & query) / (0.6 + 0.4 * len(bag) / average_size) for bag in bags
    ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters]"


def before_cut(quote: str) -> str:
    """The part of a quote before the mark that `cut` leaves. Only that part is really in the file."""
    return _CUT_MARK.split(quote, maxsplit=1)[0]
