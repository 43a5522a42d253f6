"""Decode utterances of any kind, one by one or in parallel."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import groupby
from typing import TypeGuard

import numpy as np

from acoustic.features import N_CEPSTRA, N_FEATURES
from acoustic.pauses import LONGEST_SENTENCE, Stretch, sentences
from corpora.corpus import Utterance
from fst.arrays import Doubles, Floats
from fst.errors import InputError
from fst.workers import Workers
from giati.ear import Ear
from giati.hearing import hear, speaker_totals
from giati.joining import best_combinations, one_after_another, with_rivals
from giati.listening import listen
from giati.results import Result
from giati.settings import PAUSE, DecodeSettings
from giati.translator import Translator


@dataclass(frozen=True)
class Decoder:
    translator: Translator
    ears: Sequence[Ear]  # none for text; or for the joint network and then the network of words
    settings: DecodeSettings

    def decode_all(self, utterances: Iterable[Utterance], workers: Workers) -> Iterator[Result]:
        """Yield a result for each utterance, in order. Unusable sound gives one with an `error`."""
        counted: Callable = list if isinstance(utterances, Sized) else iter  # a bar needs a length
        for is_named, run in groupby(utterances, lambda u: bool(u.speaker) and not _is_text(u)):
            if is_named:
                yield from self._with_speakers(list(run), workers)
            else:
                yield from workers.map(self._alone, counted(run), "Decoding")

    def written(self, utterance: Utterance) -> Result:
        """Translate a sentence, or a recogniser's lattice."""
        translator, settings = self.translator, self.settings
        if not translator.target_sides:
            raise InputError("this model is a recogniser, with no target; give it sound, not text")
        if utterance.lattice:
            source = translator.vocabulary.lattice(utterance.lattice, utterance.place)
        else:
            source = translator.vocabulary.sentence(utterance.source)
        # A lattice spreads its probability over paths that mostly translate alike.
        mbr = (
            bool(utterance.lattice and settings.nbest == 1)
            if settings.mbr is None
            else settings.mbr
        )
        return translator.translate(utterance.id, source, settings.nbest, mbr, settings.adjusted)

    def matrix(self, id: str, place: str, rows: Floats, speaker: Doubles | None = None) -> Result:
        """Decode cepstra, finished features, or the log-likelihoods of the model's units."""
        ear, settings = self.ear, self.settings
        scorer, width = ear.listener.scorer, rows.shape[1]
        if len(rows) and width not in (N_CEPSTRA, N_FEATURES, scorer.n_units):
            raise InputError(
                f"{place}: the matrix has {width} columns; give {N_CEPSTRA} cepstra, "
                f"{N_FEATURES} features, or the log-likelihoods of {scorer.n_units} units"
            )
        if not np.isfinite(rows).all():
            raise InputError(f"{place}: some values are NaN or infinite; compute them again")

        def heard(start: int, frames: Floats, _: bool) -> Result | None:
            if width == N_CEPSTRA:
                frames = scorer.normalisation.features(frames, speaker)
            if frames.shape[1] == N_FEATURES:
                return listen(ear, id, lambda: scorer.costs(frames), start, settings)
            return listen(ear, id, lambda: [-frames], start, settings)

        is_cut = width == N_CEPSTRA and (settings.pause or len(rows) > LONGEST_SENTENCE)
        parts = sentences(rows, settings.pause or PAUSE) if is_cut else [Stretch(0, rows, True)]
        found = [result for part in parts if len(part.cepstra) and (result := heard(*part))]
        if not found:
            raise InputError(f"{place}: no speech was found; check that it is the right recording")
        lists = [one.nbest or [one] for one in found if one.words] or [found[0].nbest or found[:1]]
        sides = self.translator.source_side, self.translator.target_sides
        ways = best_combinations(lists, settings.nbest, by_cost=not settings.mbr)
        return with_rivals([one_after_another(way, *sides) for way in ways], settings.nbest)

    @property
    def ear(self) -> Ear:
        if not self.ears:
            raise InputError("this model was trained without audio; give it text, not sound")
        joint, words = self.ears
        is_apart = self.translator.target_sides and self.settings.architecture != "integrated"
        if joint.listener.network is None or is_apart:
            return words
        if self.settings.mbr:
            raise InputError("--mbr is not for a network that translates by itself; leave it out")
        return joint

    def _with_speakers(self, utterances: list[Utterance], workers: Workers) -> Iterator[Result]:
        """Read everything first, since a speaker's mean needs all that they say."""
        heard = list(workers.map(self._sound, utterances, "Reading audio"))
        usable = {at: rows for at, rows in enumerate(heard) if _are_cepstra(rows)}
        totals = speaker_totals([utterances[at].speaker for at in usable], list(usable.values()))
        speakers = dict(zip(usable, totals, strict=True))
        return workers.map(
            lambda at: self._spoken(utterances[at], heard[at], speakers.get(at)),
            range(len(utterances)),
            "Decoding",
        )

    def _alone(self, utterance: Utterance) -> Result:
        if _is_text(utterance):
            return self.written(utterance)
        return self._spoken(utterance, self._sound(utterance), None)

    def _sound(self, utterance: Utterance) -> Floats | InputError:
        rate = self.ear.listener.scorer.sample_rate
        return hear(utterance, rate) if utterance.matrix is None else utterance.matrix

    def _spoken(
        self, utterance: Utterance, rows: Floats | InputError, speaker: Doubles | None
    ) -> Result:
        try:
            if isinstance(rows, InputError):
                raise rows
            return self.matrix(utterance.id, utterance.place, rows, speaker)
        except InputError as error:
            empty = {side.language: "" for side in self.translator.target_sides}
            return Result(utterance.id, "", empty, None, (), error=str(error))


def _is_text(utterance: Utterance) -> bool:
    return utterance.audio is None and utterance.matrix is None


def _are_cepstra(rows: Floats | InputError) -> TypeGuard[Floats]:
    if isinstance(rows, InputError):
        return False
    return rows.shape[1] == N_CEPSTRA and len(rows) > 0 and bool(np.isfinite(rows).all())
