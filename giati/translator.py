"""Machines with their vocabularies: from text, or from a search of sound, to results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from acoustic.context import WORD_STARTS
from corpora.tokens import bare
from fst.arrays import Ints
from fst.lattice import Lattice
from fst.search import Beams
from giati.consensus import CANDIDATES, expected_bleu
from giati.conventions import SourceSide, TargetSide
from giati.machines.engine import Engine
from giati.machines.machine import CLASSIC, STANDARD, Machine
from giati.machines.phrases import COPY, UNKNOWN, Phrases
from giati.results import Phrase, Result, Word
from giati.source_lattices import Source


@dataclass(frozen=True)
class Translator:
    source_side: SourceSide
    target_sides: list[TargetSide]
    source_words: list[str]
    target_words: list[list[str]]
    classic: Engine  # writes all targets at once
    standard: list[Engine]  # one for each target; if there are any, they translate text

    @property
    def machine(self) -> Machine:
        """The classic machine, whose phrases the speech network writes."""
        return self.classic.machine

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.source_words)}

    def translate(
        self, id: str, source: Source, nbest: int, mbr: bool, adjust: Callable[[Beams], Beams]
    ) -> Result:
        """Return the best result, with up to `nbest` distinct ones, under `adjust`ed beams."""
        everything = range(len(self.target_sides))
        jobs = [(one.suited_to(source.lattice), [at]) for at, one in enumerate(self.standard)]
        lists = [
            self._results(id, source, engine, targets, nbest, mbr, adjust)
            for engine, targets in jobs or [(self.classic, list(everything))]
        ]
        results = lists[0]
        for others in lists[1:]:  # the ith with the jth has i * j better pairs before it
            ranks = product(range(len(results)), range(len(others)))
            pairs = [_both(results[i], others[j]) for i, j in ranks if (i + 1) * (j + 1) <= nbest]
            results = pairs if mbr else sorted(pairs, key=lambda result: result.cost or 0)
        return _with_rivals(results, nbest)

    def heard(self, id: str, lattice: Lattice, nbest: int, frame_shift: float) -> Result:
        """Read the best path, and its rivals, from a search of sound."""
        phrases, n_targets = self.machine.phrases, len(self.target_sides)
        spellings = (phrases.targets, n_targets) if n_targets else (phrases.source, 1)
        paths, results = lattice.best_paths(nbest + nbest // 2, *spellings), []
        for number, cost in enumerate(paths.cost.tolist()):
            span = slice(*paths.labels.first[number : number + 2])
            labels, times = paths.labels.values[span], paths.times[span] * frame_shift
            symbols = labels[labels > 0] - 1
            words = tuple(timed_words(self._spoken(symbols), labels, times))
            results.append(replace(self.spelt(id, symbols, cost), words=words, lattice=lattice))
        return _with_rivals(results, nbest)

    def spelt(self, id: str, symbols: Ints, cost: float) -> Result:
        """Return the transcript and translations that symbols of the classic machine stand for."""
        path, tokens = self.machine.phrases.take(symbols), self._spoken(symbols)
        return self._result(
            id, path, range(len(symbols)), tokens, range(len(self.target_sides)), cost
        )

    def _spoken(self, symbols: Ints) -> list[str]:
        words = self.machine.phrases.source.take(symbols).values
        return [self.source_words[word] for word in words.tolist()]

    def _results(
        self,
        id: str,
        source: Source,
        engine: Engine,
        targets: Sequence[int],
        nbest: int,
        mbr: bool,
        adjust: Callable[[Beams], Beams],
    ) -> list[Result]:
        n = max(nbest, CANDIDATES) if mbr else nbest
        found = engine.translate(source.lattice, n, adjust(engine.beams(n)))
        ranking = np.arange(len(found.cost))
        if mbr:
            outputs = (engine.spelt(source.lattice, found, tape) for tape in range(len(targets)))
            gains = np.sum([expected_bleu(words, found.cost) for words in outputs], axis=0)
            ranking = np.argsort(-gains, kind="stable")
        prefix = f"{self.target_sides[targets[0]].language} " * (len(self.standard) > 1)
        names, results = [prefix + name for name in engine.weights], []
        for number in ranking[:nbest].tolist():
            start, end = found.derivations.phrases.first[number : number + 2]
            path = engine.machine.phrases.take(found.derivations.phrases.row(number))
            order = (found.derivations.order[start:end] - start).tolist()
            tokens = [source.tokens[edge] for edge in found.edges.row(number).tolist()]
            result = self._result(id, path, order, tokens, targets, float(found.cost[number]))
            features = dict(zip(names, found.features[number].round(4).tolist(), strict=True))
            text = result.source if source.text is None else source.text
            results.append(replace(result, source=text, features=features, lattice=found.lattice))
        return results

    def _result(
        self,
        id: str,
        path: Phrases,
        order: Sequence[int],
        tokens: list[str],
        targets: Sequence[int],
        cost: float,
    ) -> Result:
        """Spell out a path's phrases, which read `tokens`, in the `order` they are written."""
        bounds, sources, rows = path.source.first.tolist(), path.source.rows(), path.targets.rows()
        texts, phrases = {}, {}
        for tape, target in enumerate(targets):
            side, known, output = self.target_sides[target], self.target_words[target], []
            pieces = []
            for number in order:
                start, end, read = bounds[number], bounds[number + 1], sources[number]
                copy = tokens[start + (read.index(UNKNOWN) if UNKNOWN in read else 0)]
                row = rows[number * len(targets) + tape]
                piece = [copy if word == COPY else known[word] for word in row]
                output += piece
                spoken = self.source_side.join(tokens[start:end])
                pieces.append(Phrase(spoken, side.join(piece, whole=False), start, end))
            texts[side.language], phrases[side.language] = side.join(output), tuple(pieces)
        return Result(id, self.source_side.join(tokens), texts, round(cost, 4), phrases=phrases)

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


def _both(one: Result, other: Result) -> Result:
    return replace(
        one,
        targets=one.targets | other.targets,
        cost=round((one.cost or 0) + (other.cost or 0), 4),
        phrases=one.phrases | other.phrases,
        features=one.features | other.features,
    )


def _with_rivals(results: Sequence[Result], nbest: int) -> Result:
    distinct: dict[str, Result] = {}
    for result in results:  # different words can still join into the same text
        distinct.setdefault(str(result), result)
    return replace(results[0], nbest=tuple(distinct.values())[:nbest]) if nbest > 1 else results[0]


def timed_words(words: Sequence[str], marks: Ints, times: np.ndarray) -> Iterator[Word]:
    """A word lasts from its own mark to the next mark of any kind."""
    times = times[marks < 0].round(3).tolist()
    starts = np.flatnonzero(marks[marks < 0] == WORD_STARTS).tolist()
    return (Word(bare(w), times[at], times[at + 1]) for w, at in zip(words, starts, strict=True))
