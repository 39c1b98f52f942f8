"""Ranks tables for a question, preferring those that join into one answer.

A table that scores well alone is often the wrong one: "orders by customer city" needs three tables, of which one may
match a single common word. So each likely table is grown into an *answer*, by adding whichever nearby table explains
most of what is still unexplained. Tables are then ranked by the answers they are part of.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple, TypeAlias

from grainwise.catalog.tables import Catalog, CatalogColumn, CatalogTable
from grainwise.discovery.search.guessed_links import namesakes
from grainwise.discovery.search.text import Evidence, Phrase, Reading, TextIndex, raise_to

# What a word is worth in each place.
_TABLE = 1.35
_COLUMN = 1.0
_COMMENT = 0.8
_SCHEMA = 0.5
_CANDIDATES = 150
_SEEDS = 30
_LARGEST_ANSWER = 5
# What a table must explain to enter an answer: joined to it, joined through one more table, or only in its schema.
_JOINED = 0.9
_BRIDGED = 1.4
_UNJOINED = 1.7
_DOUBT = 1.5
"""An answer that explains this much less than the best is 1/e as likely."""
_BYSTANDER = 0.2
"""How likely a table is to be wanted when an answer passes it over. It may hold a value that no name gives away."""
_TOPIC, _CROWD = 0.2, 0.5
"""A schema counts for how much of it is about the question, and against for how many tables share its chances."""
_MEANING = 8
"""The weight of an embedding model."""
_RIVAL = 0.4


Wording: TypeAlias = Mapping[str, Mapping[str, Collection[str]]]
"""More names for things, by table and lower-case column. The table's own are under the empty name."""


class Ranking(NamedTuple):
    scores: dict[str, float]
    """The likeliest tables, best first, each scored from 0 to 1."""
    answer: list[str]
    """The tables of the best answer."""
    rivals: list[str]
    """Likely tables outside it that explain some word as well as it does."""


class TableIndex:
    def __init__(self, catalog: Catalog, wording: Wording) -> None:
        self.catalog = catalog
        self._wording = wording
        self.names = list(catalog.tables)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._schemas = [table.schema for table in catalog.tables.values()]
        several = len(set(self._schemas)) > 1
        self.text = TextIndex([self._phrases(name, several) for name in self.names])
        self._members: dict[str, list[int]] = defaultdict(list)
        for number, schema in enumerate(self._schemas):
            self._members[schema].append(number)
        self._joined: list[set[int]] = [set() for _ in self.names]
        for pair in (
            *((link.table, link.parent) for link in catalog.links),
            *(found[::2] for found in namesakes(catalog)),
        ):
            child, parent = map(self._numbers.__getitem__, pair)
            if child != parent:
                self._joined[child].add(parent)
                self._joined[parent].add(child)

    def rank(
        self, reading: Reading, most: int, more: Mapping[str, Evidence], likeness: Sequence[float] = ()
    ) -> Ranking:
        """`more` is what the tables' values add to their names. `likeness` is an embedding model's view of each."""
        evidence = {
            n: reading.evidence(self.text.documents[n]) for n in self.text.candidates(reading, max(most, _CANDIDATES))
        }
        for name, extra in more.items():
            number = self._numbers[name]
            raise_to(evidence.setdefault(number, reading.evidence(self.text.documents[number])), extra)
        alone = {number: sum(found.values()) for number, found in evidence.items()}
        seeds = nlargest(_SEEDS, alone, key=alone.__getitem__)
        if not seeds:
            return self._ranking({}, [], evidence, most, likeness)
        for seed in seeds:
            for nearby in (self._joined[seed], self._members[self._schemas[seed]]):
                if len(nearby) <= 20:
                    for number in nearby:
                        if number not in evidence:
                            evidence[number] = reading.evidence(self.text.documents[number])
                            alone[number] = sum(evidence[number].values())
        by_schema: dict[str, list[int]] = defaultdict(list)
        for number in sorted(alone, key=alone.__getitem__, reverse=True):
            by_schema[self._schemas[number]].append(number)

        named = {n for n in evidence if reading.senses.keys() >= set(self.text.documents[n][0].words or "?")}
        answers = []
        for seed in seeds:
            fellows = by_schema[self._schemas[seed]][:30]
            size = len(self._members[self._schemas[seed]])
            worth, members, passed_over = self._grow(seed, evidence, named, fellows)
            worth += _TOPIC * sum(map(alone.__getitem__, fellows)) / size - _CROWD * math.log(min(size, 30))
            answers.append((worth, members, passed_over))
        best = max(worth for worth, _, _ in answers)
        scores = {number: 1e-6 * score / alone[seeds[0]] for number, score in alone.items() if score}
        for seed, (worth, members, passed_over) in zip(seeds, answers, strict=True):
            likelihood = math.exp((worth - best) / _DOUBT)
            shares = {n: _BYSTANDER * (0.5 + alone[n] / alone[seed]) / cost for n, cost in passed_over.items()}
            shares |= {n: 0.8 + 0.2 * alone.get(n, 0) / alone[seeds[0]] for n in members}
            for number, share in shares.items():
                scores[number] = max(scores.get(number, 0), likelihood * share)
        answers.sort(key=lambda answer: -answer[0])
        return self._ranking(scores, [members for _, members, _ in answers], evidence, most, likeness)

    def _ranking(
        self,
        scores: dict[int, float],
        answers: list[list[int]],
        evidence: dict[int, Evidence],
        most: int,
        likeness: Sequence[float],
    ) -> Ranking:
        if likeness:
            closest = nlargest(most, range(len(likeness)), key=likeness.__getitem__)
            scores = {n: (scores.get(n, 0) + 1e-3) * math.exp(_MEANING * likeness[n]) for n in (*scores, *closest)}
        ranked = nlargest(most, scores, key=scores.__getitem__)
        answer = next((members for members in answers if ranked[0] in members), ranked[:1])
        shares = {self.names[number]: scores[number] / scores[ranked[0]] for number in ranked}
        explained: Evidence = {}
        for number in answer:
            raise_to(explained, evidence.get(number, {}))
        rivals = [
            self.names[number]
            for number in ranked
            if scores[number] >= _RIVAL * scores[ranked[0]] and number not in answer
            if any(
                worth >= 0.95 * explained.get(at, 0) and worth > 1.5 for at, worth in evidence.get(number, {}).items()
            )
        ]
        return Ranking(shares, [self.names[number] for number in sorted(answer, key=lambda n: -scores[n])], rivals)

    def name_of(self, table: str) -> Phrase:
        return self.text.documents[self._numbers[table]][0]

    def column_phrases(self, table: str, column: CatalogColumn) -> list[Phrase]:
        return _described(column, self._wording.get(table, {}).get(column.name.lower(), ()), _COLUMN)

    def _phrases(self, name: str, with_schema: bool) -> list[Phrase]:
        table = self.catalog.tables[name]
        phrases = _described(table, self._wording.get(name, {}).get("", ()), _TABLE)
        for column in table.columns:
            phrases += self.column_phrases(name, column)
        return [*phrases, Phrase.of(table.schema, _SCHEMA)] if with_schema else phrases

    def _grow(
        self, seed: int, evidence: dict[int, Evidence], named: set[int], same_schema: list[int]
    ) -> tuple[float, list[int], dict[int, float]]:
        """The worth of the best answer around a table, its tables, and the cost of each table that it passed over."""
        members = [seed]
        explained = dict(evidence[seed])
        spent = 0.0
        # In a large schema, some far-off table fits any word by chance.
        size = len(self._members[self._schemas[seed]])
        costs = dict.fromkeys(same_schema, _UNJOINED + math.log(min(max(size, 12), 50) / 12))
        bridges: dict[int, int] = {}
        newest = [seed]
        while True:
            for member in newest:
                for bridge in sorted(self._joined[member])[:50]:
                    if len(self._joined[bridge]) < 50:
                        for number in evidence.keys() & self._joined[bridge]:
                            if costs.get(number, math.inf) > _BRIDGED:
                                costs[number], bridges[number] = _BRIDGED, bridge
                costs |= dict.fromkeys(evidence.keys() & self._joined[member], _JOINED)
            for member in members:
                costs.pop(member, None)
            gains = {number: _gain(evidence[number], explained) - cost for number, cost in costs.items()}
            for number in named & gains.keys():
                # A table that the question calls by its name is wanted, even if another has the word in a column.
                if gains[number] <= 0 and gains[number] + costs[number] > 0 and costs[number] < _UNJOINED:
                    gains[number] = 1e-9
            chosen = max(gains, key=gains.__getitem__, default=seed)
            if gains.get(chosen, 0) <= 0 or len(members) >= _LARGEST_ANSWER:
                return sum(explained.values()) - spent, members, costs
            newest = [bridges[chosen], chosen] if costs[chosen] == _BRIDGED else [chosen]
            spent += min(costs[chosen], _gain(evidence[chosen], explained))
            members += newest
            for number in newest:
                raise_to(explained, evidence.get(number, {}))


def _described(thing: CatalogTable | CatalogColumn, more: Collection[str], weight: float) -> list[Phrase]:
    phrases = [Phrase.of(thing.name, weight)]
    if thing.comment or thing.notes:
        phrases += [Phrase.of(text, _COMMENT, prose=True) for text in (thing.comment, *thing.notes) if text]
    if more or thing.label or thing.synonyms:
        phrases += [Phrase.of(name, weight) for name in (thing.label, *thing.synonyms, *more) if name]
    return phrases


def _gain(evidence: Evidence, explained: Evidence) -> float:
    return sum([worth - had for position, worth in evidence.items() if worth > (had := explained.get(position, 0))])
