"""Machines with their vocabularies: from the paths that a search finds to results."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain

import numpy as np

from fst.arrays import Ints
from fst.search import Beams
from giati.consensus import CANDIDATES, expected_bleu
from giati.conventions import SourceSide, TargetSide
from giati.glossary import Glossary
from giati.joining import best_combinations, side_by_side, with_rivals
from giati.machines.engine import Engine, Translating
from giati.machines.machine import CLASSIC, STANDARD, Machine
from giati.machines.phrases import COPY, UNKNOWN, Phrases, stack_phrases
from giati.results import Phrase, Result
from giati.source_lattices import Source, from_text

Annotate = Callable[[Result, Ints], Result]  # given the input's edges that the result reads


@dataclass(frozen=True)
class Translator:
    source_side: SourceSide
    target_sides: list[TargetSide]
    source_words: list[str]
    target_words: list[list[str]]
    classic: Engine  # writes all targets at once
    standard: list[Engine]  # one for each target; if there are any, they do the translating
    added: Glossary = field(default_factory=Glossary)

    @property
    def machine(self) -> Machine:
        """The classic machine, whose phrases a static speech network writes."""
        return self.classic.machine

    @property
    def engines(self) -> list[Engine]:
        return self.standard or [self.classic]

    def targets_of(self, engine: int) -> range:
        return range(engine, engine + 1) if self.standard else range(len(self.target_sides))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.source_words)}

    @cached_property
    def names(self) -> list[str]:
        """The source words, and then the added phrases."""
        return self.source_words + [" ".join(entry.words) for entry in self.added.entries]

    @cached_property
    def symbols(self) -> Phrases:
        """The classic machine's phrases, and then the added ones."""
        added = np.arange(len(self.source_words), len(self.names))
        more = Phrases.copying(added, len(self.target_sides))
        return stack_phrases([self.machine.phrases, more]) if len(added) else self.machine.phrases

    @cached_property
    def knows_an_added_phrase(self) -> bool:
        """Whether the words of an added phrase can also be heard in some other way."""
        phrases = [set(entry.words) for entry in self.added.entries]
        uses = Counter(chain.from_iterable(phrases))
        return any(all(uses[w] > 1 or w in self.numbers for w in words) for words in phrases)

    def sentence(self, text: str) -> Source:
        return from_text(text, self.source_side, self.numbers, self.added)

    def translate(
        self,
        id: str,
        source: Source,
        nbest: int = 1,
        mbr: bool = False,
        adjust: Callable[[Beams], Beams] = lambda beams: beams,
    ) -> Result:
        """Return the best result, with up to `nbest` distinct ones, under `adjust`ed beams."""
        n, words = candidates_for(nbest, mbr), source.lattice
        engines = (engine.suited_to(words) for engine in self.engines)
        searches = [engine.begin(words, n, adjust(engine.beams(n))) for engine in engines]
        return self.concluded(id, source, searches, nbest, mbr)

    def concluded(
        self,
        id: str,
        source: Source,
        searches: Sequence[Translating],
        nbest: int,
        mbr: bool,
        annotate: Annotate | None = None,
    ) -> Result:
        """Finish a search of `source` by each engine, and put their translations side by side."""
        lists = [
            self._results(id, source, search, number, nbest, mbr, None if number else annotate)
            for number, search in enumerate(searches)
        ]
        results = list(map(side_by_side, best_combinations(lists, nbest, by_cost=not mbr)))
        return with_rivals(results, nbest)

    def spelt(self, id: str, symbols: Ints, cost: float) -> Result:
        """Return the transcript and translations that these `symbols` stand for."""
        path, targets = self.symbols.take(symbols), range(len(self.target_sides))
        words = path.source.values.tolist()
        tokens = [self.names[word] for word in words]
        result = self._result(id, path, range(len(symbols)), tokens, words, targets, cost)
        return self._with_added(result, tokens, words)

    def transcript(self, tokens: Iterable[str]) -> str:
        return self.source_side.join(" ".join(tokens).split(" "))

    def copy(self, word: int, token: str, target: int) -> list[str]:
        """Return what stands in `target` for a source word that a machine passes through."""
        entry, entries = word - len(self.source_words), self.added.entries
        return entries[entry].targets[target] if 0 <= entry < len(entries) else [token]

    def _results(
        self,
        id: str,
        source: Source,
        search: Translating,
        number: int,
        nbest: int,
        mbr: bool,
        annotate: Annotate | None,
    ) -> list[Result]:
        found, targets = search.finish(source.lattice), self.targets_of(number)
        engine, ranking = search.engine, np.arange(len(found.cost))
        if mbr:
            outputs = (engine.spelt(source.lattice, found, tape) for tape in range(len(targets)))
            gains = np.sum([expected_bleu(words, found.cost) for words in outputs], axis=0)
            ranking = np.argsort(-gains, kind="stable")
        prefix = f"{self.target_sides[targets[0]].language} " * (len(self.standard) > 1)
        names, results = [prefix + name for name in engine.weights], []
        for rank in ranking[:nbest].tolist():
            start, end = found.derivations.phrases.first[rank : rank + 2]
            path = engine.machine.phrases.take(found.derivations.phrases.row(rank))
            order, edges = (
                (found.derivations.order[start:end] - start).tolist(),
                found.edges.row(rank),
            )
            words = (source.lattice.edges["label"][edges] - 1).tolist()
            typed = source.tokens
            tokens = [self.names[w] for w in words] if typed is None else [typed[e] for e in edges]
            result = self._result(id, path, order, tokens, words, targets, float(found.cost[rank]))
            features = dict(zip(names, found.features[rank].round(4).tolist(), strict=True))
            if source.text is None:
                result = replace(self._with_added(result, tokens, words), features=features)
            else:
                result = replace(result, source=source.text, features=features)
            results.append(annotate(result, edges) if annotate else result)
        return results

    def _with_added(self, result: Result, tokens: list[str], words: list[int]) -> Result:
        """Translate a path again, as text, if it reads an added phrase as separate words."""
        if not (self.added.entries and self.target_sides):
            return result
        source = self.sentence(self.transcript(tokens))
        if (source.lattice.edges["label"] - 1).clip(max=len(self.names)).tolist() == [
            min(word, len(self.names)) for word in words
        ]:
            return result
        again = self.translate(result.id, source)
        targets = {language: again.targets[language] for language in result.targets}
        return replace(result, targets=targets, phrases={t: again.phrases[t] for t in targets})

    def _result(
        self,
        id: str,
        path: Phrases,
        order: Sequence[int],
        tokens: list[str],
        words: list[int],
        targets: Sequence[int],
        cost: float,
    ) -> Result:
        """Spell out a path's phrases, which read `tokens`, in the `order` they are written."""
        bounds, sources, rows = path.source.first.tolist(), path.source.rows(), path.targets.rows()
        places = [0, *accumulate(1 + token.count(" ") for token in tokens)]
        texts, phrases = {}, {}
        for tape, target in enumerate(targets):
            side, known, output = self.target_sides[target], self.target_words[target], []
            pieces = []
            for number in order:
                start, end, read = bounds[number], bounds[number + 1], sources[number]
                at = start + (read.index(UNKNOWN) if UNKNOWN in read else 0)
                piece = list(
                    chain.from_iterable(
                        self.copy(words[at], tokens[at], target) if word == COPY else [known[word]]
                        for word in rows[number * len(targets) + tape]
                    )
                )
                output += piece
                spoken, written = self.transcript(tokens[start:end]), side.join(piece, whole=False)
                pieces.append(Phrase(spoken, written, places[start], places[end]))
            texts[side.language], phrases[side.language] = side.join(output), tuple(pieces)
        return Result(id, self.transcript(tokens), texts, round(cost, 4), phrases=phrases)

    def is_sound(self) -> bool:
        n_words, sizes = len(self.source_words), [len(words) for words in self.target_words]
        return (
            len(sizes) == len(self.target_sides)
            and len(self.standard) in (0, len(sizes))
            and self.machine.kind == CLASSIC
            and self.classic.is_sound(n_words, sizes)
            and all(
                engine.machine.kind == STANDARD and engine.is_sound(n_words, [size])
                for engine, size in zip(self.standard, sizes, strict=False)
            )
        )


def candidates_for(nbest: int, mbr: bool) -> int:
    return max(nbest, CANDIDATES) if mbr else nbest
