"""Decode utterances of any kind, one by one or in parallel."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeGuard

import numpy as np

from acoustic.features import N_CEPSTRA, N_FEATURES, normalised_features
from acoustic.pauses import pieces
from corpora.corpus import Utterance
from fst.arrays import Doubles, Floats
from fst.errors import InputError
from fst.lattice import Lattice, concatenate
from fst.search import Beams
from fst.workers import Workers
from giati.hearing import hear, speaker_totals
from giati.network import SPEECH_BEAMS, Listener
from giati.results import Result
from giati.settings import DecodeSettings
from giati.source_lattices import from_lattice, from_text
from giati.translator import Translator

_LATTICE_BEAM = 6.0


@dataclass(frozen=True)
class Decoder:
    translator: Translator
    listener: Listener | None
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
        vocabulary = translator.source_side, translator.numbers
        if utterance.lattice:
            source = from_lattice(utterance.lattice, utterance.place, *vocabulary)
        else:
            source = from_text(utterance.source, *vocabulary)
        # A lattice spreads its probability over paths that mostly translate alike.
        mbr = (
            bool(utterance.lattice and settings.nbest == 1)
            if settings.mbr is None
            else settings.mbr
        )
        return translator.translate(utterance.id, source, settings.nbest, mbr, self._beams)

    def matrix(self, id: str, place: str, rows: Floats, speaker: Doubles | None = None) -> Result:
        """Decode cepstra, finished features, or the log-likelihoods of the model's units."""
        listener, lattice_beam = self.hearing, _LATTICE_BEAM * (self.settings.nbest > 1)
        beams = self._beams(replace(SPEECH_BEAMS, lattice_beam=lattice_beam))
        scorer, width = listener.scorer, rows.shape[1]
        if len(rows) and width not in (N_CEPSTRA, N_FEATURES, scorer.n_units):
            raise InputError(
                f"{place}: the matrix has {width} columns; give {N_CEPSTRA} cepstra, "
                f"{N_FEATURES} features, or the log-likelihoods of {scorer.n_units} units"
            )
        if not np.isfinite(rows).all():
            raise InputError(f"{place}: some values are NaN or infinite; compute them again")

        def search(frames: Floats) -> Lattice | None:
            if width == N_CEPSTRA:
                frames = normalised_features(frames, speaker)
            if frames.shape[1] == N_FEATURES:
                return listener.search(lambda: scorer.costs(frames), len(frames), beams)
            return listener.search(lambda: [-frames], len(frames), beams)

        spans = pieces(rows) if width == N_CEPSTRA else [slice(0, len(rows))]
        lattices = [lattice for span in spans if (lattice := search(rows[span]))]
        if not len(rows) or not spans or len(lattices) < len(spans):
            raise InputError(f"{place}: no speech was found; check that it is the right recording")
        lattice = concatenate(lattices, [span.start for span in spans])
        return self.translator.heard(id, lattice, self.settings.nbest, scorer.frame_shift)

    @property
    def hearing(self) -> Listener:
        if self.listener is None:
            raise InputError("this model was trained without audio; give it text, not sound")
        if self.settings.mbr:
            raise InputError("--mbr chooses among translations of text or lattices, not of sound")
        return self.listener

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
        rate = self.hearing.scorer.sample_rate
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

    def _beams(self, defaults: Beams) -> Beams:
        chosen = {name: getattr(self.settings, name) for name in vars(defaults)}
        return replace(defaults, **{k: value for k, value in chosen.items() if value is not None})


def _is_text(utterance: Utterance) -> bool:
    return utterance.audio is None and utterance.matrix is None


def _are_cepstra(rows: Floats | InputError) -> TypeGuard[Floats]:
    if isinstance(rows, InputError):
        return False
    return rows.shape[1] == N_CEPSTRA and len(rows) > 0 and bool(np.isfinite(rows).all())
