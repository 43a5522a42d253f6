"""Settle what a lesson's machines read and write: words, morphs, or labels for categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from acoustic.pronunciation import Pronunciation
from fst.workers import Workers
from giati.categories.category import Category
from giati.inference.categorising import categorise, tied
from giati.inference.classic_training import ClassicTrainer
from giati.inference.clustering import clustered
from giati.inference.lesson import Lesson
from giati.inference.morph_learning import SOURCE, unknown_share, with_morphs
from giati.inference.word_links import Aligned, link_words
from giati.report import Report
from giati.scoring import score
from giati.settings import TrainSettings
from giati.translator import Translator

_MANY_UNKNOWN = 0.05  # of the development words; with fewer, morphs have little to gain
_CLEARLY_BETTER = 1.03  # in BLEU


@dataclass(frozen=True)
class Units:
    settings: TrainSettings
    analyses: Mapping[int, Mapping[str, list[str]]]  # by side
    letters: Mapping[str, Pronunciation]
    report: Report
    workers: Workers

    def links(self, lesson: Lesson, target: int) -> Aligned:
        bitext, rows = lesson.bitext, lesson.of_target(target).pairs
        pairs = link_words(bitext, rows, target, self.settings.seed, self.workers)
        return (
            tied(pairs, bitext.source_words, bitext.target_words[target])
            if lesson.categories
            else pairs
        )

    def all_links(self, lesson: Lesson) -> list[Aligned]:
        return [self.links(lesson, target) for target in range(len(lesson.bitext.targets))]

    def with_categories(self, lesson: Lesson, given: Sequence[Category]) -> Lesson:
        categories = list(given)
        if self.settings.clusters:
            categories += clustered(lesson, self.all_links(lesson), self.settings.clusters)
        if not categories:
            return lesson
        with self.workers.stage("Finding the members of categories"):
            bitext, categories = categorise(lesson.bitext, categories, lesson.pairs.tolist())
        if lesson.side.spoken:
            calls = {category.call for category in categories}
            words = {word for one in categories for *_, word in one.spoken[0]} - calls
            bitext = bitext.with_words(sorted(words))
        called = {name for category in categories for name in category.calls}
        unused = [one.name for one in categories[: len(given)] if one.usual_cost is None]
        notice = "No sentence translates a member of these categories, so they do nothing"
        self.report.words(notice, [name for name in unused if name not in called])
        return replace(lesson, bitext=bitext, categories=categories)

    def with_morphs(
        self, lesson: Lesson, may_choose: Sequence[int]
    ) -> tuple[Lesson, list[Aligned], list[int]]:
        """Return the lesson with its links, and the sides that are in morphs.

        Of the sides that it `may_choose`, those with many unknown words are tried one by one.
        """
        targets, how = range(len(lesson.bitext.targets)), self.settings.morphs
        sides = {*self.analyses, *[SOURCE] * (how in ("source", "both"))}
        sides |= {*targets} if how in ("target", "both") else set()
        for side in sorted(sides):
            lesson = with_morphs(lesson, side, self.analyses.get(side), self.letters)
        aligned, best = self.all_links(lesson), None
        for side in may_choose if aligned else ():
            if side in sides or unknown_share(lesson, side) < _MANY_UNKNOWN:
                continue
            other = with_morphs(lesson, side, None, self.letters)
            links = [self.links(other, t) if side in (SOURCE, t) else aligned[t] for t in targets]
            best, bleus = (
                self._bleus(lesson, aligned) if best is None else best,
                self._bleus(other, links),
            )
            judged = slice(None) if side == SOURCE else side
            import os

            if os.environ.get("V"):
                print("morphs", side, unknown_share(lesson, side), best, bleus)
            if np.sum(bleus[judged]) > _CLEARLY_BETTER * np.sum(best[judged]):
                lesson, aligned, best, sides = other, links, bleus, sides | {side}
        return lesson, aligned, sorted(sides)

    def _bleus(self, lesson: Lesson, aligned: Sequence[Aligned]) -> list[float]:
        """Judge by an untuned classic transducer, which takes a small part of training's time."""
        bitext = lesson.bitext
        engine = ClassicTrainer(lesson, aligned, self.settings, self.workers).rough_trial()
        words = bitext.target_sides, bitext.source_words, bitext.target_words
        translator = Translator(lesson.side, *words, engine, [], categories=[*lesson.categories])
        utterances = [lesson.utterances[row] for row in lesson.development]
        sources = [translator.vocabulary.sentence(utterance.source) for utterance in utterances]
        results = list(
            self.workers.map(lambda one: translator.translate("", one), sources, "Trying morphs")
        )

        def bleu(language: str) -> float:
            pairs = [
                (r.targets[language], u.targets.get(language))
                for r, u in zip(results, utterances, strict=True)
            ]
            found, wanted = ([pair[at] for pair in pairs if pair[1]] for at in range(2))
            how = {"metrics": ["bleu"], "tokenized": lesson.side.tokenized, "lowercase": True}
            return score(found, wanted, **how)["bleu"].value if found else 0.0

        return [bleu(side.language) for side in bitext.target_sides]
