"""The written side of training: a classic transducer, shaped and tuned on development text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fst.arrays import Doubles, Ragged
from fst.lattice import one_path
from fst.ngram import sentence_costs
from fst.search import Beams
from fst.smoothing import estimate
from fst.workers import Workers, shards
from giati.inference.classic import Classic, Shape, infer
from giati.inference.development import judge_paths
from giati.inference.lesson import Lesson
from giati.inference.segmentation import segment
from giati.inference.tuning import Candidates, loss, tune
from giati.inference.word_links import Aligned
from giati.machines.search import search_words
from giati.settings import TrainSettings
from giati.translator import TEXT_BEAMS

_USUAL, _HIGHEST_CHOSEN = Shape("phrase", lean_forward=False, order=3), 7


@dataclass(frozen=True)
class ClassicTrainer:
    lesson: Lesson
    aligned: Sequence[Aligned]  # for each target, the lesson's pairs
    settings: TrainSettings
    workers: Workers
    shape: Shape = _USUAL

    def infer(self, for_tuning: bool) -> Classic:
        lesson, rows = self.lesson, self.lesson.rows(for_tuning)
        pairs = np.flatnonzero(np.isin(lesson.pairs, rows))
        return infer(
            lesson.source(lesson.pairs[pairs]),
            [aligned.take(pairs) for aligned in self.aligned],
            lesson.source(np.intersect1d(lesson.untranslated, rows)),
            self.shape,
            self.settings,
        )

    def shaped(self, weights: Doubles) -> "ClassicTrainer":
        """Choose the segmentation, which way unlinked words lean, and the n-gram's order."""
        given = self.settings.segmentation
        options = (
            replace(self, shape=Shape(name, lean, self.settings.order or self._order(name, lean)))
            for name in ([given] if given else ["phrase", "word"])
            for lean in (False, True)
        )
        if not (self.aligned and len(self.lesson.development)):
            return next(options)

        def loss_of(trainer: ClassicTrainer) -> float:
            outputs = trainer._candidates(trainer.infer(True), weights, 1, "Segmenting")
            return loss(np.sum([best.statistics[0] for best in outputs], axis=0))[0]

        return min(options, key=loss_of)

    def tune(self, trial: Classic, weights: Doubles) -> Doubles:
        def propose(tried: Doubles) -> list[Candidates]:
            return self._candidates(trial, tried[1:], 50, "Tuning for text")

        return tune(propose, np.array([1, *weights]), rounds=3)[1:]

    def _order(self, segmentation: str, lean_forward: bool) -> int:
        """Return the lowest order that the next beats by under 0.3% in held-out perplexity."""
        lesson, join = self.lesson, segmentation == "phrase"
        seen, first = segment(lesson.source(lesson.pairs), self.aligned, join, lean_forward)
        phrases, symbols = seen.distinct()
        sentences = Ragged(first, symbols)
        is_held_out = lesson.source(lesson.pairs).hashes() % 10 == 0
        if is_held_out.sum() < 20:
            return _USUAL.order
        known, new = (sentences.take(np.flatnonzero(rows)) for rows in (~is_held_out, is_held_out))
        best = np.inf
        for order in range(2, _HIGHEST_CHOSEN + 1):
            joint = estimate(known, phrases.n_phrases, order, self.settings.smoothing)
            cost = sentence_costs(joint, new).sum() / (len(new.values) + new.n_rows)
            if cost > best - 0.003:
                return order - 1
            best = cost
        return _HIGHEST_CHOSEN

    def _candidates(self, trial: Classic, weights: Doubles, n: int, stage: str) -> list[Candidates]:
        bitext, machine = self.lesson.bitext, trial.machine(weights)
        beams = Beams(TEXT_BEAMS.beam, TEXT_BEAMS.max_active, TEXT_BEAMS.beam * (n > 1))

        def translate(row: int) -> Candidates:
            lattice = search_words(machine, one_path(bitext.source.row(row) + 1), beams)
            assert lattice is not None
            paths = lattice.best_paths(n, trial.phrases.targets, len(bitext.targets))
            symbols, features = trial.path_features(paths, weights)
            return Candidates(features, judge_paths(bitext, row, trial.phrases, symbols, False))

        rows = shards(self.lesson.development.tolist(), 50)
        done = self.workers.map(lambda shard: list(map(translate, shard)), rows, stage)
        return [candidates for shard in done for candidates in shard]
