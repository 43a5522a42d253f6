"""The steps of training, in order."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from acoustic.pronunciation import read_letters, read_lexicon
from corpora.corpus import Corpus
from fst.arpa import read_arpa
from fst.errors import InputError
from fst.files import read_text
from fst.openfst import library
from fst.workers import Workers
from giati.conventions import SourceSide
from giati.inference.classic import default_weights, from_ngram
from giati.inference.lesson import Lesson, prepare
from giati.inference.speech import Speech
from giati.inference.text import ClassicTrainer
from giati.inference.vocabulary import spoken_vocabulary
from giati.inference.word_links import Aligned, link_words, read_links
from giati.model import Model
from giati.progress import working
from giati.report import Report
from giati.settings import TrainSettings, from_keywords
from giati.translator import Translator


def train(
    corpus: Corpus,
    dev: Corpus | None = None,
    *,
    encoding: str = "utf-8",
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Train a model on `corpus`; with audio, one that decodes speech too.

    The keywords are the fields of `TrainSettings`, and `encoding` is that of the files they name.
    Weights are tuned on `dev`, or else on sentences that are held out and afterwards counted in.
    """
    chosen = from_keywords(TrainSettings, settings)
    _check(corpus, dev, chosen)
    with working(chosen.jobs, progress) as workers:
        return _train(corpus, dev, chosen, encoding, workers)


def _train(
    corpus: Corpus, dev: Corpus | None, settings: TrainSettings, encoding: str, workers: Workers
) -> Model:
    report, is_spoken = Report(), any(utterance.audio for utterance in corpus)
    side = SourceSide(settings.tokenized, is_spoken, list(settings.noise))
    entries = read_lexicon(settings.lexicon, encoding) if settings.lexicon else {}
    letters = read_letters(settings.letters, encoding) if settings.letters else {}
    ngram, names = read_arpa(settings.arpa, encoding) if settings.arpa else (None, [])
    ngram_words = ["" if name.lower() == "<unk>" else side.word(name) for name in names]
    lesson = prepare(corpus, dev, side, ngram_words, settings.seed, report)
    bitext, is_tuned = lesson.bitext, len(lesson.development) > 0

    defaults = default_weights(corpus.targets)
    weights = np.array(list(defaults.values()))
    trainer = ClassicTrainer(lesson, _links(lesson, settings, encoding, workers), settings, workers)
    chosen = settings.without_files()
    if ngram is None:
        trainer = trainer.shaped(weights)
        trial, final = trainer.infer(for_tuning=is_tuned), trainer.infer(for_tuning=False)
        chosen |= trainer.shape._asdict()
    else:
        numbers = {word: number for number, word in enumerate(bitext.source_words)}
        trial = final = from_ngram(ngram, [numbers[word] for word in ngram_words])
        missing = sorted(set(bitext.source_words) - {"", *ngram_words})
        report.words("Words that the n-gram lacks cannot be recognised", missing)
    if is_tuned and corpus.targets:
        weights = trainer.tune(trial, weights)
    chosen["text_weights"] = dict(zip(defaults, weights.tolist(), strict=True))
    vocabularies = bitext.source_words, bitext.target_words
    translator = Translator(side, bitext.target_sides, *vocabularies, final.machine(weights))

    listener, checksums = None, {"text": bitext.checksum} | _checksums(settings, encoding)
    if is_spoken:
        noisy = not bitext.transcripts.values.all()
        lexicon = spoken_vocabulary(bitext.source_words, entries, letters, noisy, report)
        speech = Speech(lesson, lexicon, letters, report, workers)
        listener, weights = speech.listener(trial, final, np.array(list(defaults.values())))
        chosen["speech_weights"] = dict(zip(defaults, weights.tolist(), strict=True))
        checksums["audio"] = speech.checksum
    return Model(corpus.source, chosen, checksums, report.notices, translator, listener)


def _links(
    lesson: Lesson, settings: TrainSettings, encoding: str, workers: Workers
) -> Sequence[Aligned]:
    bitext, targets = lesson.bitext, range(len(lesson.bitext.targets))
    if not settings.alignments:
        return [link_words(bitext, lesson.pairs, t, settings.seed, workers) for t in targets]
    return [
        read_links(bitext, lesson.n_training, target, path, encoding).take(lesson.pairs)
        for target, path in zip(targets, settings.alignments, strict=True)
    ]


def _checksums(settings: TrainSettings, encoding: str) -> dict[str, str]:
    """Sum the words of each file that the settings name, however its lines were saved."""
    files = {"lexicon": settings.lexicon, "letters": settings.letters, "arpa": settings.arpa}
    files |= {f"alignments {number}": path for number, path in enumerate(settings.alignments, 1)}
    return {
        name: hashlib.sha256(" ".join(read_text(path, encoding).split()).encode()).hexdigest()
        for name, path in files.items()
        if path
    }


def _check(corpus: Corpus, dev: Corpus | None, settings: TrainSettings) -> None:
    if not (isinstance(corpus, Corpus) and isinstance(dev, Corpus | None)):
        raise InputError("train takes corpora, not paths; read each with giati.read_corpus")
    if dev is not None and (dev.source, set(dev.targets)) != (corpus.source, set(corpus.targets)):
        raise InputError(f"{dev!r} differs in its languages from {corpus!r}; read both alike")
    if any(utterance.audio for utterance in corpus):
        library()  # if it is missing, say so before the long work
    elif not corpus.targets:
        raise InputError("the corpus has neither audio nor translations; name a --target")
    elif settings.lexicon or settings.letters:
        raise InputError("pronunciations were given, but the corpus has no audio; check its paths")
    if settings.alignments and len(settings.alignments) != len(corpus.targets):
        raise InputError(f"give --alignments once for each target, {len(corpus.targets)} in all")
    if settings.arpa and corpus.targets:
        raise InputError("--arpa gives the n-gram of a recogniser; leave out --target, or --arpa")
