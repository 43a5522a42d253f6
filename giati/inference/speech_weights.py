"""Tune the sound, the source n-gram and a machine together, on lattices of development speech."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fst.arrays import Doubles
from fst.lattice import Lattice
from giati.inference.examiner import Examiner
from giati.inference.tuning import Candidates, tune_on_speech
from giati.machines.engine import INPUT_FEATURES, RESCORED, Engine, SpeechWeights

_HEARD = np.array([1.0, -2.5, -0.5, 5.0, 1.5])  # of INPUT_FEATURES and SOUND, before tuning
_ROUNDS = 2


def untuned_for_speech(engine: Engine) -> SpeechWeights:
    return _with_rescoring(engine, np.append(engine.machine.weights, _HEARD))


def tuned_for_speech(
    engine: Engine, examiner: Examiner, lattices: Mapping[int, Lattice]
) -> SpeechWeights:
    """`engine` is tuned for text, and has not seen the sentences of the `lattices`."""
    plain, own = replace(engine, rescoring=None), engine.machine.weights.astype(np.float64)
    # Speech is scarce, so the machine's weights keep their proportions.
    basis = np.zeros((len(own) + len(_HEARD), 1 + len(_HEARD)))
    basis[: len(own), 0], basis[len(own) :, 1:] = own, np.eye(len(_HEARD))

    def propose(tried: Doubles) -> list[Candidates]:
        trial = plain.for_speech(SpeechWeights(basis @ tried, np.zeros(0)))
        proposed = examiner.candidates(trial, RESCORED, "Tuning for speech", lattices)
        return [Candidates(features @ basis, statistics) for features, statistics in proposed]

    tuned = basis @ tune_on_speech(propose, np.append(1, _HEARD), _ROUNDS)
    weights = _with_rescoring(engine, tuned)
    if not engine.rescoring:
        return weights
    lists = examiner.candidates(
        engine.for_speech(weights), RESCORED, "Tuning the rescorer", lattices
    )
    return replace(weights, rescoring=tune_on_speech(lambda _: lists, weights.rescoring, 1))


def _with_rescoring(engine: Engine, search: Doubles) -> SpeechWeights:
    if not engine.rescoring:
        return SpeechWeights(search, np.zeros(0))
    n = len(engine.machine.weights)
    own, _, neural = np.split(engine.rescoring.weights, [n, n + len(INPUT_FEATURES)])
    return SpeechWeights(search, np.concatenate([own, search[n:], neural]))
