"""Word times for transcripts that are already known."""

from collections.abc import Sequence

import numpy as np

from acoustic.alignment import Aligner, Alignment
from acoustic.context import N_STATES, PAUSE_STARTS
from acoustic.features import FRAME_SHIFT
from acoustic.lexicon import make_lexicon, pronounce
from acoustic.pronunciation import NOISE
from corpora.corpus import Corpus, Utterance
from corpora.tokens import bare
from fst.arrays import Floats, Ints, Ragged, offsets
from fst.workers import Workers
from giati.hearing import features_of
from giati.network import Listener
from giati.results import Result, Word
from giati.timing import word_spans
from giati.translator import Translator

Timed = tuple[Word, ...]


def time_words(
    translator: Translator, listener: Listener, corpus: Corpus, workers: Workers
) -> list[Result]:
    """Return each utterance with its `words`, or with an `error`."""
    utterances = corpus.utterances
    scorer = listener.scorer
    features, errors, _ = features_of(utterances, scorer.sample_rate, scorer.normalisation, workers)
    tokens = [translator.source_side.tokens_and_noise(utterances[at].source) for at in features]
    found = _time(translator, listener, tokens, list(features.values()), workers) if tokens else []
    timed = dict(zip(features, found, strict=True))

    def result(at: int, utterance: Utterance) -> Result:
        words, error = timed.get(at), None
        if words is None:
            misfit = f"{utterance.place}: the transcript does not fit its audio; check both"
            error = str(errors.get(at, misfit))
        texts = utterance.source, dict(utterance.targets)
        return Result(utterance.id, *texts, cost=None, words=words or (), error=error)

    return [result(at, utterance) for at, utterance in enumerate(utterances)]


def _time(
    translator: Translator,
    listener: Listener,
    transcripts: Sequence[list[str]],
    features: Sequence[Floats],
    workers: Workers,
) -> list[Timed | None]:
    """Time the tokens of each transcript, in which "" is a noise mark. None if they do not fit."""
    words = [list(map(translator.source_side.word, tokens)) for tokens in transcripts]
    aligner = _aligner(translator, listener, words)
    found = aligner.align(listener.scorer, features, range(len(features)), workers, "Aligning")
    marks = aligner.triphones.marks
    return [
        None if alignment is None else _read_times(tokens, alignment, marks)
        for tokens, alignment in zip(transcripts, found, strict=True)
    ]


def _read_times(tokens: Sequence[str], alignment: Alignment, triphone_marks: Ints) -> Timed:
    triphone, state = np.divmod(alignment.contexts, N_STATES)
    marks = np.append(triphone_marks[triphone] * (state == 0), PAUSE_STARTS)
    spans = word_spans(len(tokens), marks, offsets(alignment.durations)) * FRAME_SHIFT
    words = zip(map(bare, tokens), spans.round(3).tolist(), strict=True)
    return tuple(Word(word, *span) for word, span in words if word)


def _aligner(translator: Translator, listener: Listener, transcripts: list[list[str]]) -> Aligner:
    """Pronounce words as the model does, and new ones by their spelling."""
    lexicon, known = listener.lexicon, translator.numbers
    words = sorted({"", *(word for transcript in transcripts for word in transcript)})
    entries = {word: lexicon.of(known[word]) for word in words if word in known} | {"": [(NOISE,)]}
    entries |= translator.added.pronunciations
    pronunciations, _ = pronounce(words, entries, listener.letters, lexicon.phones)
    numbers = {word: number for number, word in enumerate(words)}
    rows = Ragged.of([numbers[word] for word in transcript] for transcript in transcripts)
    return Aligner(rows, make_lexicon(pronunciations, lexicon.noisy, lexicon.phones))
