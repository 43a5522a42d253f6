"""The steps of training, in order."""

import hashlib
from itertools import product, zip_longest
from pathlib import Path
from typing import Any
from unicodedata import normalize

from acoustic.pronunciation import read_letters, read_lexicon
from corpora.corpus import Corpus
from fst.arpa import read_arpa
from fst.errors import InputError
from fst.files import read_lines, read_text
from fst.openfst import library
from fst.workers import Workers
from giati.categories.sources import read_categories
from giati.conventions import SourceSide
from giati.inference.acoustics import Acoustics
from giati.inference.choice import choose_for_text
from giati.inference.classic_training import ClassicTrainer, given_recogniser
from giati.inference.first_pass import FirstPass
from giati.inference.lesson import Lesson, prepare
from giati.inference.morph_learning import SOURCE, read_analyses
from giati.inference.phrase_sources import with_phrases
from giati.inference.speech import train_listener
from giati.inference.standard_training import StandardTrainer
from giati.inference.target_ngram import read_target_ngram
from giati.inference.units import Units
from giati.inference.vocabulary import Pronouncer
from giati.inference.word_links import Aligned, read_links
from giati.model import Model, load
from giati.neural.rescorer import require_torch
from giati.progress import working
from giati.report import Report
from giati.settings import TrainSettings, by_language, from_keywords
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
    report, donor = Report(), _donor(settings.acoustic)
    is_spoken = donor is not None or any(utterance.audio for utterance in corpus)
    side = SourceSide(settings.tokenized, is_spoken, [normalize("NFC", m) for m in settings.noise])
    entries = read_lexicon(settings.lexicon, encoding) if settings.lexicon else {}
    letters = read_letters(settings.letters, encoding) if settings.letters else {}
    pronouncer = Pronouncer.of(entries, letters, donor, report)
    languages = [corpus.source, *corpus.targets]
    chunks = by_language("chunks", settings.chunks, languages)
    analyses = {
        languages.index(language) - 1: read_analyses(
            path, encoding, lowercase=language == corpus.source and not settings.tokenized
        )
        for language, path in by_language("analyses", settings.analyses, languages).items()
    }
    categories = read_categories(settings.category, corpus, side, encoding)
    is_given = settings.arpa and not corpus.targets
    ngram, names = read_arpa(settings.arpa[0], encoding) if is_given else (None, [])
    ngram_words = ["" if name.lower() == "<unk>" else side.word(name) for name in names]
    monolingual = [read_lines(path, encoding) for path in settings.monolingual]
    in_words = prepare(corpus, dev, side, ngram_words, monolingual, settings.seed, report)

    units = Units(settings, analyses, pronouncer.letters, report, workers)
    lesson, split = units.with_categories(in_words, categories), list[int]()
    if settings.alignments:
        aligned = _given_links(lesson, settings, encoding)
    else:
        may_choose = _sides_to_choose(settings, len(corpus.targets), bool(pronouncer.entries))
        lesson, aligned, split = units.with_morphs(lesson, may_choose)
    aligned = with_phrases(aligned, lesson, settings.phrases, chunks, encoding)
    bitext, chosen = lesson.bitext, settings.without_files()
    chosen["in_morphs"] = [languages[1 + number] for number in split]
    files = zip(settings.arpa, bitext.target_words, strict=False)
    target_ngrams = [read_target_ngram(path, words, encoding) for path, words in files]

    if ngram is None:
        classic = ClassicTrainer(lesson, aligned, settings, workers).train()
    else:
        classic = given_recogniser(ngram, ngram_words, lesson, report)
    standard = [
        StandardTrainer(lesson.of_target(target), target, pairs, given, settings, workers).train()
        for target, (pairs, given) in enumerate(zip_longest(aligned, target_ngrams))
        if settings.preset != "classic"
    ]
    engine, standard = choose_for_text(classic, standard, lesson, report, workers)
    vocabularies, engines = (bitext.source_words, bitext.target_words), [s.engine for s in standard]
    parts = bitext.target_sides, *vocabularies, engine, engines
    translator = Translator(lesson.side, *parts, categories=[*lesson.categories])
    chosen |= classic.shape | {"orders": [trained.orders._asdict() for trained in standard]}

    listener, checksums = None, {"text": bitext.checksum} | _checksums(settings, encoding)
    if is_spoken:
        noisy = not bitext.transcripts.values.all()
        lexicon = pronouncer.lexicon(in_words.bitext.source_words, noisy)
        acoustics = Acoustics(in_words, lexicon, donor.listener if donor else None, report, workers)
        lexicon = pronouncer.extended(lexicon, bitext.source_words)
        first = FirstPass(lesson, acoustics, lexicon, settings, workers)
        listener, chosen["speech_weights"] = train_listener(
            first, pronouncer.letters, classic, standard
        )
        checksums["audio"] = donor.checksums.get("audio", "") if donor else acoustics.checksum
    return Model(corpus.source, chosen, checksums, report.notices, translator, listener)


def _donor(given: Path | Model | None) -> Model | None:
    """Open the model that lends its acoustics."""
    donor = given if isinstance(given, Model | None) else load(given)
    if donor and not donor.listener:
        raise InputError(f"{given} was trained without audio; give --acoustic a speech model")
    return donor


def _sides_to_choose(settings: TrainSettings, n_targets: int, has_lexicon: bool) -> list[int]:
    """Return the sides that may go into morphs unasked. Most files are about whole words."""
    is_free = settings.morphs == "auto" or (
        settings.morphs is None and settings.preset != "classic"
    )
    if not is_free or settings.chunks:
        return []
    return [*[SOURCE] * (not has_lexicon), *range(0 if settings.arpa else n_targets)]


def _given_links(lesson: Lesson, settings: TrainSettings, encoding: str) -> list[Aligned]:
    bitext = lesson.bitext
    pairs = [lesson.of_target(target).pairs for target in range(len(bitext.targets))]
    return [
        read_links(bitext, lesson.n_training, target, path, encoding).take(pairs[target])
        for target, path in enumerate(settings.alignments)
    ]


def _checksums(settings: TrainSettings, encoding: str) -> dict[str, str]:
    """Sum the words of each file that the settings name, however its lines were saved."""
    files = {"lexicon": settings.lexicon, "letters": settings.letters}
    for name in ("alignments", "arpa"):
        files |= {f"{name} {n}": path for n, path in enumerate(getattr(settings, name), 1)}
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
    if settings.acoustic or any(utterance.audio for utterance in corpus):
        library()  # if it is missing, say so before the long work
    elif not corpus.targets:
        raise InputError("the corpus has neither audio nor translations; name a --target")
    elif settings.lexicon or settings.letters:
        raise InputError("pronunciations were given, but the corpus has no audio; check its paths")
    for name in ("alignments", "arpa", "monolingual"):
        wanted = max(len(corpus.targets), name == "arpa")
        if len(getattr(settings, name)) not in (0, wanted):
            raise InputError(f"give --{name} once for each target, {wanted} in all")
    if settings.preset == "classic" and corpus.targets and (settings.arpa or settings.monolingual):
        raise InputError("the classic preset has no target n-gram to feed; use --preset standard")
    if settings.preset == "classic" and (settings.segments or 1) > 1:
        raise InputError("the classic preset has one segment, and cannot reorder; use standard")
    rewrites = {
        "--morphs": settings.morphs in ("source", "target", "both"),
        "--analyses": settings.analyses,
        "--category": settings.category,
        "--clusters": settings.clusters,
    }
    for name, flag in product(("alignments", "chunks", "arpa"), rewrites):
        if getattr(settings, name) and rewrites[flag]:
            raise InputError(f"--{name} is about whole words, which {flag} replaces; give only one")
    if settings.clusters and not corpus.targets:
        raise InputError("--clusters groups phrases by their translations; name a --target")
    if settings.preset == "neural":
        require_torch()
