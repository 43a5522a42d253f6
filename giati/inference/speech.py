"""The spoken side of training: acoustic models, and the weights of the integrated network."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from acoustic.lexicon import Lexicon
from acoustic.pronunciation import Pronunciation
from acoustic.scorer import GaussianScorer
from acoustic.training import Trainer
from corpora.audio import native_rate
from corpora.corpus import Utterance
from fst.arrays import Doubles
from fst.errors import InputError
from fst.lattice import Lattice
from fst.workers import Workers
from giati.hearing import features_of
from giati.inference.classic import Classic, default_weights
from giati.inference.development import FEWEST_TO_TUNE, judge_heard
from giati.inference.lesson import Lesson
from giati.inference.tuning import Candidates, tune
from giati.network import SPEECH_BEAMS, Listener, build_network
from giati.report import Report

_ACOUSTIC_WEIGHT = 1 / 13  # before tuning
_WIDE_BAND, _NARROW_BAND = 16000, 8000
_TUNING_BEAMS = replace(SPEECH_BEAMS, lattice_beam=7)


class Speech:
    """The recordings of a lesson as features, from which a listener is trained."""

    def __init__(
        self,
        lesson: Lesson,
        lexicon: Lexicon,
        letters: Mapping[str, Pronunciation],
        report: Report,
        workers: Workers,
    ) -> None:
        self._lesson, self._lexicon, self._report, self._workers = lesson, lexicon, report, workers
        self._letters = {spelling: list(phones) for spelling, phones in letters.items()}
        spoken = [lesson.utterances[row] for row in lesson.spoken]
        rate = _sample_rate(spoken)
        features, errors = features_of(spoken, rate, workers)
        self._rows = np.delete(lesson.spoken, list(errors))
        if not (self._rows < lesson.n_training).any():
            cause = next(iter(errors.values()), "none has a transcript; check the corpus's files")
            raise InputError(f"no recording can be trained on: {cause}")
        notice = "Audio that cannot be used is left out"
        report.failures(notice, [spoken[at] for at in errors], list(errors.values()))

        digest = hashlib.sha256()
        for frames in features.values():
            digest.update(frames.tobytes())
        self.checksum = digest.hexdigest()
        transcripts = lesson.bitext.transcripts.take(self._rows)
        self._trainer = Trainer(list(features.values()), transcripts, lexicon, rate, workers)

    def listener(self, trial: Classic, final: Classic) -> tuple[Listener, dict[str, float]]:
        """Train without the development speech, tune on it, and then count in what was held out.

        `trial` has not seen the development sentences. Return the symbols' weights too.
        """
        lesson, acoustic_weight = self._lesson, _ACOUSTIC_WEIGHT
        defaults = default_weights([side.language for side in lesson.bitext.target_sides])
        weights = np.array(list(defaults.values()))
        everything, first, held_out = (
            np.flatnonzero(np.isin(self._rows, rows)).tolist()
            for rows in (lesson.rows(False), lesson.rows(True), lesson.development)
        )
        scorer = self._trainer.train(first or everything)
        if first and len(held_out) >= FEWEST_TO_TUNE:
            acoustic_weight, weights = self._tune(trial, weights, scorer, held_out)
        scorer = self._trainer.refine(scorer, everything)
        misfits = [lesson.utterances[row] for row in self._rows[sorted(self._trainer.misfits)]]
        self._report.utterances("Audio that does not fit its transcript is left out", misfits)
        listener = self._built(final, weights, scorer, acoustic_weight, merge=True)
        return listener, dict(zip(defaults, weights.tolist(), strict=True))

    def _built(
        self, classic: Classic, weights: Doubles, scorer: GaussianScorer, weight: float, merge: bool
    ) -> Listener:
        with self._workers.stage("Building the network"):
            network = build_network(classic.machine(weights), self._lexicon, scorer, merge)
        return Listener(scorer, self._lexicon, self._letters, network, weight)

    def _tune(
        self, trial: Classic, weights: Doubles, scorer: GaussianScorer, held_out: Sequence[int]
    ) -> tuple[float, Doubles]:
        """Search the sound once, and then read the lattices again under each set of weights."""
        listener = self._built(trial, weights, scorer, _ACOUSTIC_WEIGHT, merge=False)
        bitext, tapes = self._lesson.bitext, trial.phrases.tapes()

        def search(at: int) -> tuple[int, Lattice | None]:
            frames = self._trainer.features[at]
            return at, listener.search(lambda: scorer.costs(frames), len(frames), _TUNING_BEAMS)

        searched = self._workers.map(search, held_out, "Decoding held-out speech")
        lattices = [(self._rows[at], lattice) for at, lattice in searched if lattice]

        def propose(tried: Doubles) -> list[Candidates]:
            change = (trial.features @ (tried[2:] - weights)).astype(np.float32)

            def candidates(row: int, lattice: Lattice) -> Candidates:
                paths = lattice.reweighted(tried[1] / _ACOUSTIC_WEIGHT, change).best_paths(
                    50, *tapes
                )
                symbols, features = trial.path_features(paths, tried[2:])
                features = np.insert(features, 1, paths.input_cost / tried[1], axis=1)
                return Candidates(features, judge_heard(bitext, row, trial.phrases, symbols))

            return list(self._workers.map(lambda x: candidates(*x), lattices, "Tuning for speech"))

        tuned = tune(propose, np.array([1, _ACOUSTIC_WEIGHT, *weights]), rounds=3)
        # Where the n-gram alone is nearly always right, the sound's weight is barely determined.
        return float(tuned[1].clip(_ACOUSTIC_WEIGHT / 3, _ACOUSTIC_WEIGHT * 3)), tuned[2:]


def _sample_rate(utterances: Sequence[Utterance]) -> int:
    """Work in the telephone's band if a tenth of the recordings have no more than that."""
    rates = []
    for utterance in utterances[:: 1 + len(utterances) // 200]:
        try:
            rates += [native_rate(utterance.audio)] if utterance.audio else []
        except InputError:
            continue  # reported when it is read
    is_narrow = 10 * sum(rate < _WIDE_BAND for rate in rates) >= max(1, len(rates))
    return _NARROW_BAND if is_narrow else _WIDE_BAND
