"""Word times for transcripts that are already known."""

from collections.abc import Iterator

import numpy as np

from acoustic.alignment import Aligner
from acoustic.context import N_STATES, PAUSE_STARTS
from acoustic.features import normalised_features
from acoustic.lexicon import make_lexicon, pronounce
from acoustic.pronunciation import NOISE
from corpora.corpus import Corpus
from fst.arrays import Ragged, offsets
from fst.errors import InputError
from fst.workers import Workers
from giati.hearing import hear, speaker_totals
from giati.network import Listener
from giati.results import Result, Word
from giati.translator import Translator, timed_words


def time_words(
    translator: Translator, listener: Listener, corpus: Corpus, workers: Workers
) -> Iterator[Result]:
    """Yield each utterance with its `words`, or with an `error`."""
    side, scorer, utterances = translator.source_side, listener.scorer, corpus.utterances
    heard = list(
        workers.map(
            lambda u: (
                hear(u, scorer.sample_rate)
                if u.audio
                else InputError(f"{u.place}: there is no audio to align; name its recording")
            ),
            utterances,
            "Reading audio",
        )
    )
    sound = {at: rows for at, rows in enumerate(heard) if not isinstance(rows, InputError)}
    totals = speaker_totals([utterances[at].speaker for at in sound], list(sound.values()))
    features = list(map(normalised_features, sound.values(), totals))
    tokens = [side.tokens_and_noise(utterances[at].source) for at in sound]
    if sound:
        aligner = _aligner(translator, listener, [list(map(side.word, row)) for row in tokens])
        alignments = aligner.align(scorer, features, range(len(features)), workers, "Aligning")
        found = dict(zip(sound, zip(tokens, alignments, strict=True), strict=True))

    for at, utterance in enumerate(utterances):
        words, error = tuple[Word, ...](), str(heard[at]) if at not in sound else None
        if at in sound:
            spoken, alignment = found[at]
            if alignment is None:
                error = f"{utterance.place}: the transcript does not fit its audio; check both"
            else:
                triphone, state = np.divmod(alignment.contexts, N_STATES)
                marks = np.append(aligner.triphones.marks[triphone] * (state == 0), PAUSE_STARTS)
                times = offsets(alignment.durations) * scorer.frame_shift
                words = tuple(word for word in timed_words(spoken, marks, times) if word.word)
        yield Result(
            utterance.id, utterance.source, dict(utterance.targets), None, words, error=error
        )


def _aligner(translator: Translator, listener: Listener, transcripts: list[list[str]]) -> Aligner:
    """Pronounce words as the model does, and new ones by their spelling."""
    lexicon, known = listener.lexicon, translator.numbers
    words = sorted({"", *(word for transcript in transcripts for word in transcript)})
    entries = {word: lexicon.of(known[word]) for word in words if word in known}
    entries |= {"": [(NOISE,)], " ": [tuple(lexicon.phones)]}
    pronunciations, _ = pronounce(words, entries, listener.letters)
    numbers = {word: number for number, word in enumerate(words)}
    rows = Ragged.of([numbers[word] for word in transcript] for transcript in transcripts)
    return Aligner(rows, make_lexicon(pronunciations, lexicon.noisy, lexicon.phones))
