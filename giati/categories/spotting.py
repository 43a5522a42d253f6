"""Find the members of categories in a lattice as it grows, and give each an edge of its own.

This is chart parsing from the bottom up, so a hierarchy is expanded only where the input leads.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fst.arrays import Ints
from fst.lattice import EDGE, Lattice
from giati.categories.category import Category

LONGEST_MEMBER = 50  # words
_UNLISTED = 1.0  # of a new word in an open category
_UNKNOWN = 5.0  # the cost of passing through a word that could be in a member


class Token(NamedTuple):
    """What an edge reads."""

    word: str
    is_unknown: bool = False
    added_to: str | None = None  # the category of a phrase that the user added


class Member(NamedTuple):
    category: Category
    start: int  # a node
    cost: float  # of the transducers
    heard: float  # of the edges
    words: tuple[str, ...]  # as its transducer read them; none if it is not one of that's own
    parts: tuple["Member", ...]  # the members that it calls
    edges: tuple[int, ...]
    tokens: tuple[Token, ...] = ()  # of those edges


class Spotter:
    """`origins` holds, for each edge of the wider lattice, its old number or its member."""

    def __init__(
        self,
        categories: Sequence[Category],
        numbers: Mapping[str, int],
        token: Callable[[int, int], Token],
    ) -> None:
        """`token` is given an edge's number and label."""
        self._categories, self._numbers, self._token = categories, numbers, token
        self._calls = {f"<{name}>" for category in categories for name in category.calls}
        self._open: list[dict[tuple[str, int, int], Member]] = [{}]  # by category, start and state
        self._first, self._edges = [0, 0], np.empty(0, EDGE)
        self.words, self.origins = Lattice(np.zeros(2, np.int32), self._edges), list[int | Member]()

    def widened(self, words: Lattice) -> Lattice:
        """Return the lattice with an edge for each member that the machines have a label for."""
        self.words, rows = words, []
        for node in range(len(self._open), len(words.first) - 1):
            for number in range(*words.first[node : node + 2]):
                self.origins.append(number)
                rows.append(words.edges[number].item())
            for member in self.members_at(words, node):
                if member.category.usual_cost is not None:
                    self.origins.append(member)
                    rows.append(self._edge(member, words))
            self._first.append(len(self.origins))
        self._edges = np.concatenate([self._edges, np.array(rows, EDGE)], dtype=EDGE)
        return Lattice(np.array(self._first, np.int32), self._edges)

    def beginnings(self, nodes: Ints) -> Ints:
        """Return these nodes, and those where members begin that may go on from them."""
        starts = {start for node in nodes for _, start, _ in self._open[node]}
        return np.array(sorted({*starts, *nodes}), np.int32)

    def members_at(self, words: Lattice, node: int) -> list[Member]:
        """Read the edges into the next node, and return the members that end there."""
        self._open.append({})
        inputs = [
            (number, source, cost, self._token(number, label))
            for number in range(*words.first[node : node + 2])
            for source, label, _, cost, _ in [words.edges[number].item()]
            if label
        ]
        found: list[Member] = []
        for category in reversed(self._categories):
            best: dict[int, Member] = {}
            for member in self._ending(category, inputs, found):
                _keep_best(best, member.start, member)
            found += best.values()
        return found

    def _ending(
        self, category: Category, inputs: list[tuple[int, int, float, Token]], inner: list[Member]
    ) -> Iterator[Member]:
        for number, source, cost, token in inputs:
            one = Member(category, source, 0.0, cost, (), (), (number,), (token,))
            if token.word and token.word not in self._calls:
                yield from self._read(category, one._replace(words=(token.word,)))
            if token.added_to == category.name:
                yield one
            elif token.word and token.is_unknown and category.is_open:
                yield one._replace(cost=_UNLISTED)
        for one in inner:
            if one.category.name in category.styles[0].calls:
                yield from self._read(
                    category, one._replace(words=(one.category.call,), parts=(one,))
                )

    def _read(self, category: Category, more: Member) -> Iterator[Member]:
        """Begin a member with `more`, and extend those that are open where it starts."""
        reader, name = category.reader, category.name
        befores = [(key[2], one) for key, one in self._open[more.start].items() if key[0] == name]
        for state, one in (
            *befores,
            (reader.machine.start, Member(category, more.start, 0, 0, (), (), ())),
        ):
            for target, (cost, _) in reader.step(state, more.words[0]).items():
                longer = one._replace(
                    cost=one.cost + more.cost + cost,
                    heard=one.heard + more.heard,
                    words=one.words + more.words,
                    parts=one.parts + more.parts,
                    edges=one.edges + more.edges,
                    tokens=one.tokens + more.tokens,
                )
                if len(longer.edges) < LONGEST_MEMBER:
                    _keep_best(self._open[-1], (name, one.start, target), longer)
                if end := reader.end(target):
                    yield longer._replace(cost=longer.cost + end[0])

    def _edge(self, member: Member, words: Lattice) -> tuple[int, int, int, float, float]:
        category, edges = member.category, words.edges[list(member.edges)]
        tokens = member.tokens
        own = category.costs.get(" ".join(token.word for token in tokens), category.usual_cost or 0)
        # What each word would cost alone is taken off here, so that other edges stay as they are.
        gain = sum(_UNKNOWN if t.is_unknown else category.gains.get(t.word, 0) for t in tokens)
        label, cost = self._numbers[category.label] + 1, member.heard + member.cost + own - gain
        return member.start, label, edges["time"][-1], cost, edges["input_cost"].sum()


def _keep_best(best: dict, key: object, member: Member) -> None:
    if key not in best or member.cost + member.heard < best[key].cost + best[key].heard:
        best[key] = member
