"""A lesson's recordings as features, and the acoustic model that is trained on them or lent."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acoustic.lexicon import Lexicon
from acoustic.scorer import GaussianScorer
from acoustic.training import Trainer
from corpora.audio import native_rate
from corpora.corpus import Utterance
from fst.arrays import Floats
from fst.errors import InputError
from fst.workers import Workers
from giati.hearing import features_of
from giati.inference.development import FEWEST_TO_TUNE
from giati.inference.lesson import Lesson
from giati.network import Listener
from giati.report import Report

_WIDE_BAND, _NARROW_BAND = 16000, 8000


class Acoustics:
    """`trial` has not heard the speech in `development`, which is empty if there is too little."""

    def __init__(
        self,
        lesson: Lesson,
        lexicon: Lexicon,
        lent: Listener | None,
        report: Report,
        workers: Workers,
    ) -> None:
        self.lent, self._lesson, self._report = lent, lesson, report
        rows = np.intersect1d(lesson.spoken, lesson.development) if lent else lesson.spoken
        spoken = [lesson.utterances[row] for row in rows]
        rate = lent.scorer.sample_rate if lent else _sample_rate(spoken)
        given = lent.scorer.normalisation if lent else None
        heard, errors, self._normalisation = features_of(spoken, rate, given, workers)
        self._rows, features = np.delete(rows, list(errors)), list(heard.values())
        if not (lent or (self._rows < lesson.n_training).any()):
            cause = next(iter(errors.values()), "none has a transcript; check the corpus's files")
            raise InputError(f"no recording can be trained on: {cause}")
        notice = "Audio that cannot be used is left out"
        report.failures(notice, [spoken[at] for at in errors], list(errors.values()))
        digest = hashlib.sha256()
        for frames in features:
            digest.update(frames.tobytes())
        self.checksum = digest.hexdigest()

        first, held_out = self._places(lesson.rows(True)), self._places(lesson.development)
        if lent:
            self.trial = lent.scorer
        else:
            transcripts = lesson.bitext.transcripts.take(self._rows)
            self._trainer = Trainer(features, transcripts, lexicon, rate, workers)
            features = self._trainer.features
            del heard  # the trainer has its own copy
            self.trial = self._trainer.train(first or self._places(lesson.rows(False)))
        can_tune = (lent or first) and len(held_out) >= FEWEST_TO_TUNE
        self.development: dict[int, Floats] = {
            int(self._rows[at]): features[at] for at in held_out if can_tune
        }

    def final(self) -> GaussianScorer:
        """Count in the speech that was held out."""
        if self.lent:
            return self.lent.scorer
        lesson, trainer = self._lesson, self._trainer
        scorer = trainer.refine(self.trial, self._places(lesson.rows(False)))
        misfits = [lesson.utterances[row] for row in self._rows[sorted(trainer.misfits)]]
        self._report.utterances("Audio that does not fit its transcript is left out", misfits)
        return replace(scorer, normalisation=self._normalisation)

    def _places(self, rows: np.ndarray) -> list[int]:
        return np.flatnonzero(np.isin(self._rows, rows)).tolist()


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
