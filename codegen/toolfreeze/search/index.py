"""Ranks tools against a query. It works on plain records, and imports no tool."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from ..runtime.subschemas import walk
from .terms import terms

_SELECT = "select:"
# The weight of a term in each field of a tool, in the order of `_fields`.
_WEIGHTS = (3.0, 1.0, 1.0, 0.4)
# BM25's constants: term frequency saturation, and field length normalization.
_SATURATION, _LENGTH_PENALTY = 0.8, 0.5
_PREFIX_WEIGHT = 0.5
# A term costs a step for each tool that has it. Past this many, a query's commonest are dropped.
_MAX_STEPS = 50_000


class Hit(NamedTuple):
    """A tool that a query found. Scores are positive, and compare only within one search."""

    name: str
    score: float


class SearchIndex:
    """An inverted index of records. It never changes, so threads may share it."""

    def __init__(self, records: Iterable[Mapping[str, Any]]) -> None:
        ordered = sorted(records, key=lambda record: record["name"])
        self.names: tuple[str, ...] = tuple(record["name"] for record in ordered)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._postings: dict[str, dict[int, float]] = {}
        for weight, texts in zip(_WEIGHTS, zip(*map(_fields, ordered), strict=True), strict=False):
            self._add_field(weight, [terms(text) for text in texts])
        self._terms = sorted(self._postings)

    def _add_field(self, weight: float, field: list[list[str]]) -> None:
        usual = sum(map(len, field)) / len(field) or 1
        for number, found in enumerate(field):
            damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) / usual)
            for term, count in Counter(found).items():
                scores = self._postings.setdefault(term, {})
                scores[number] = scores.get(number, 0) + weight * count / (count + damping)

    def search(self, query: str, limit: int = 5, among: Container[str] | None = None) -> list[Hit]:
        """The best matches, best first and then by name. `among` leaves out all other tools.

        `select:a,b` gives those of the names that exist, in that order and whatever the limit.
        If none does, they are taken as keywords.
        """
        among = self._numbers if among is None else among
        query = query.strip()
        if wanted := selected(query):
            if known := [name for name in wanted if name in self._numbers and name in among]:
                return [Hit(name, 1.0) for name in known]
            query = " ".join(wanted)
        scores = self._scores(query)
        if query in self._numbers:
            scores[self._numbers[query]] = max(scores.values(), default=0) + 1
        found = ((-score, self.names[number]) for number, score in scores.items())
        best = heapq.nsmallest(limit, (each for each in found if each[1] in among))
        return [Hit(name, -score) for score, name in best]

    def _scores(self, query: str) -> dict[int, float]:
        weights: dict[str, float] = {}
        for term in terms(query):
            if term in self._postings:
                weights[term] = 1
            elif len(term) > 2:
                # `config` finds `configuration`.
                start = bisect_left(self._terms, term)
                for longer in self._terms[start : start + 4]:
                    if longer.startswith(term):
                        weights.setdefault(longer, _PREFIX_WEIGHT)
        scores: dict[int, float] = {}
        steps = 0
        for term in sorted(weights, key=lambda t: (len(self._postings[t]), t)):
            if steps >= _MAX_STEPS:
                break
            having = self._postings[term]
            steps += len(having)
            rarity = math.log(1 + (len(self.names) - len(having) + 0.5) / (len(having) + 0.5))
            rarity *= weights[term]
            for number, score in having.items():
                scores[number] = scores.get(number, 0) + rarity * score
        return scores


def selected(query: str) -> list[str]:
    """The names in a `select:a,b` query. Any other query has none."""
    query = query.strip()
    if not query.lower().startswith(_SELECT):
        return []
    return list(dict.fromkeys(query[len(_SELECT) :].replace(",", " ").split()))


def _fields(record: Mapping[str, Any]) -> tuple[str, str, str, str]:
    """A tool's name, its prose, its parameters' names, and whatever else its schema says."""
    options = record.get("options") or {}
    prose = [record.get("description"), options.get("title"), options.get("category")]
    prose += options.get("tags", ())
    names: list[str] = []
    details: list[Any] = []
    for node in walk(record.get("input_schema") or {}):
        names += node["properties"] if isinstance(node.get("properties"), dict) else ()
        details += node["enum"] if isinstance(node.get("enum"), list) else ()
        details += node.get("description"), node.get("const")
    return record["name"], _joined(prose), _joined(names), _joined(details)


def _joined(texts: Iterable[Any]) -> str:
    return " ".join(text for text in texts if isinstance(text, str))
