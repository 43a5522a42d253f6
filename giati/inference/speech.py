"""Build the speech networks, and weigh the sound against the n-grams on development speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from acoustic.features import STEP
from acoustic.lexicon import Lexicon
from acoustic.pronunciation import Pronunciation
from acoustic.scorer import GaussianScorer
from fst.arrays import Doubles, Ints, Ragged
from fst.graph import Graph
from fst.growth import GrowingSearch, Heard
from fst.lattice import Lattice
from fst.workers import Workers, shards
from giati.ear import LAG
from giati.glossary import Glossary
from giati.inference.acoustics import Acoustics
from giati.inference.classic import Classic, Shape, default_weights, infer
from giati.inference.classic_training import TrainedClassic
from giati.inference.development import judge_heard
from giati.inference.examiner import Examiner
from giati.inference.lesson import Lesson
from giati.inference.orders import choose_order
from giati.inference.speech_weights import tuned_for_speech, untuned_for_speech
from giati.inference.standard_training import TrainedStandard
from giati.inference.tuning import LATTICE_REACH, Candidates, tune
from giati.network import SPEECH_BEAMS, Listener, build_network
from giati.settings import TrainSettings
from giati.timing import Calibration, Witness

_ACOUSTIC_WEIGHT = 1 / 13  # before tuning
_TUNING_BEAMS = replace(SPEECH_BEAMS, lattice_beam=7)
_SOURCE_ORDERS = range(2, 4)  # the machines have the longer context


class FirstPass(NamedTuple):
    """The weights of a static network, and what it hears under them, by development row."""

    acoustic_weight: float
    weights: Doubles
    calibration: Calibration
    heard: dict[int, Heard]


@dataclass(frozen=True)
class SpeechTrainer:
    lesson: Lesson
    acoustics: Acoustics
    lexicon: Lexicon
    letters: Mapping[str, Pronunciation]
    settings: TrainSettings
    workers: Workers

    def listener(
        self, classic: TrainedClassic, standard: Sequence[TrainedStandard]
    ) -> tuple[Listener, dict[str, float]]:
        """Return the listener, and the weights of the symbols in its first network."""
        lesson, languages = self.lesson, [side.language for side in self.lesson.bitext.target_sides]
        is_joint = self.settings.preset == "classic" or not languages
        defaults = default_weights(languages if is_joint else [])
        trial = classic.trial if is_joint else self._recogniser(for_tuning=True)
        first = self._first_pass(trial, np.array(list(defaults.values())))

        engines = [one.engine for one in standard] or [classic.engine]
        weights = [untuned_for_speech(engine) for engine in engines if languages]
        if first.heard and not is_joint:
            lattices = {row: _of_words(one.lattice, trial) for row, one in first.heard.items()}
            for number, engine in enumerate(
                [one.trial for one in standard] or [classic.tuned_trial]
            ):
                targets = [number] if standard else range(len(languages))
                own = lesson.of_target(number) if standard else lesson
                inputs = {row: lattices[row] for row in own.development if row in lattices}
                if engine and inputs:
                    examiner = Examiner(own, targets, self.workers)
                    weights[number] = tuned_for_speech(engine, examiner, inputs)

        scorer, joint, words = self.acoustics.final(), None, None
        if is_joint:
            joint = self._built(classic.final, first.weights, scorer)
        if languages:
            recogniser, plain = self._recogniser(for_tuning=False), [*default_weights([]).values()]
            own_weights = np.array(plain) if is_joint else first.weights
            words = self._built(recogniser, own_weights, scorer, recogniser.phrases.source.values)
        letters = {spelling: list(phones) for spelling, phones in self.letters.items()}
        listener = Listener(
            scorer,
            self.lexicon,
            letters,
            joint,
            first.acoustic_weight,
            words,
            weights,
            first.calibration,
        )
        chosen = dict(zip(defaults, first.weights.tolist(), strict=True))
        return listener.hearing(Glossary(), 0, 0), chosen

    def _recogniser(self, for_tuning: bool) -> Classic:
        """Return G: a transducer that has no targets."""
        lesson, settings = self.lesson, self.settings
        sizes = lesson.source(lesson.rows(False)), len(lesson.bitext.source_words)
        shape = Shape(
            "word", False, choose_order(*sizes, _SOURCE_ORDERS, settings.smoothing, 0.003)
        )
        source = lesson.source(lesson.rows(for_tuning))
        return infer(source, [], [], Ragged.of([]), shape, settings, self.workers)

    def _built(
        self,
        classic: Classic,
        weights: Doubles,
        scorer: GaussianScorer,
        labels: Ints | None = None,
        merge: bool = True,
    ) -> Graph:
        with self.workers.stage("Building the network"):
            return build_network(classic.machine(weights), self.lexicon, scorer, labels, merge)

    def _first_pass(self, trial: Classic, weights: Doubles) -> FirstPass:
        """Search the sound once, and then read the lattices again under each set of weights."""
        lent, bitext, tapes = self.acoustics.lent, self.lesson.bitext, trial.phrases.tapes()
        start = lent.acoustic_weight if lent else _ACOUSTIC_WEIGHT
        if not (heard := self._search(trial, weights, start)):
            return FirstPass(start, weights, lent.calibration if lent else Calibration(), {})

        def reweighted(lattice: Lattice, tried: Doubles) -> Lattice:
            return lattice.reweighted(tried[1] / start, trial.features, tried[2:] - weights)

        def propose(tried: Doubles) -> list[Candidates]:
            def candidates(row: int) -> Candidates:
                paths = reweighted(heard[row].lattice, tried).best_paths(50, *tapes)
                symbols, features = trial.path_features(paths, tried[2:])
                features = np.insert(features, 1, paths.input_cost / tried[1], axis=1)
                return Candidates(features, judge_heard(bitext, row, trial.phrases, symbols))

            return list(self.workers.map(candidates, list(heard), "Tuning for speech"))

        tuned = tune(propose, np.array([1, start, *weights]), 3, reach=LATTICE_REACH)
        # Where the n-gram alone is nearly always right, the sound's weight is barely determined.
        tuned[1] = tuned[1].clip(_ACOUSTIC_WEIGHT / 3, _ACOUSTIC_WEIGHT * 3)
        heard = {
            row: Heard(reweighted(lattice, tuned), marks).pruned(SPEECH_BEAMS.lattice_beam)
            for row, (lattice, marks) in heard.items()
        }
        calibration = self._calibration(heard, trial.phrases.source, tuned[1])
        return FirstPass(float(tuned[1]), tuned[2:], calibration, heard)

    def _search(self, trial: Classic, weights: Doubles, acoustic_weight: float) -> dict[int, Heard]:
        scorer, speech = self.acoustics.trial, self.acoustics.development
        if not speech:
            return {}
        listener = Listener(
            scorer, self.lexicon, {}, self._built(trial, weights, scorer, merge=False), 1
        )
        (network,) = listener.hearing(Glossary(), 0, 0).networks

        def search_shard(rows: Sequence[int]) -> dict[int, Heard]:
            search, found = GrowingSearch(network, scorer.n_units, STEP, 4 * LAG), {}
            for row in rows:
                search.begin(_TUNING_BEAMS, acoustic_weight)
                for block in scorer.costs(speech[row]):
                    search.grow(block)
                if heard := search.close():
                    found[row] = heard
            return found

        done = self.workers.map(search_shard, shards(list(speech), 25), "Decoding held-out speech")
        return {row: heard for shard in done for row, heard in shard.items()}

    def _calibration(
        self, heard: Mapping[int, Heard], spelling: Ragged, weight: float
    ) -> Calibration:
        from rapidfuzz.distance import Levenshtein

        evidence, is_right = [], []
        for row, one in heard.items():
            evidence.append(
                Witness(one, spelling, weight).evidence(one.lattice.best_edges().row(0))
            )
            said, truth = evidence[-1].words, self.lesson.bitext.source.row(row)
            edits = Levenshtein.editops(said.tolist(), truth.tolist())
            wrong = [edit.src_pos for edit in edits if edit.tag != "insert"]
            is_right.append(~np.isin(np.arange(len(said)), wrong))
        return Calibration.of(evidence, is_right)


def _of_words(lattice: Lattice, recogniser: Classic) -> Lattice:
    edges = lattice.edges.copy()
    edges["label"] = np.append(0, recogniser.phrases.source.values + 1)[edges["label"]]
    return Lattice(lattice.first, edges)
