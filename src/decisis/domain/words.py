"""Compares texts by the words they share."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_COMMON_WORDS = """
    a about after all also an and any are as at be because been before but by can change code could do does
    each for from has have here how if in into is it its may must new no not now of on one only or other
    return self should so than that the their them then there these they this to use used was what when
    where whether which while who will with without would you
"""
_COMMON = frozenset(_COMMON_WORDS.split())


def words(text: str) -> set[str]:
    """The telling words of a text, with identifiers split and endings removed."""
    found = {word.lower() for word in _WORD.findall(text)}
    return {_ENDING.sub("", word) for word in found - _COMMON if len(word) > 1}


def overlap(one: set[str], other: set[str]) -> float:
    """The share of the smaller set that is also in the larger."""
    return len(one & other) / max(min(len(one), len(other)), 1)


def relevance(query: set[str], documents: Sequence[str]) -> list[float]:
    """A score for each document: rare shared words count most, and length earns nothing."""
    bags = [words(document) for document in documents]
    spread = Counter(word for bag in bags for word in bag & query)
    weight = {word: math.log(1 + len(bags) / count) for word, count in spread.items()}
    return [math.fsum(weight[word] for word in bag & query) / math.sqrt(len(bag) + 8) for bag in bags]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
