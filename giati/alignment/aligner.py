"""Align the words of a parallel corpus."""

import numpy as np

from fst.arrays import Ragged
from fst.workers import Workers
from giati.alignment.links import Links
from giati.alignment.sampler import Knobs, best_choices, start_chain, sweep
from giati.alignment.symmetrise import grow_diag_final_and


def align(source: Ragged, target: Ragged, *, seed: int, workers: Workers) -> Links:
    """Link the words of each pair. The same inputs and seed give the same links."""
    randoms = np.random.default_rng(seed).spawn(2)
    chains = [start_chain(source, target, randoms[0]), start_chain(target, source, randoms[1])]
    schedule = [(1, False)] * 10 + [(2, False)] * 10 + [(3, False)] * 10 + [(3, True)] * 20
    for model, vote in workers.track(schedule, "Aligning words"):
        tasks = [(chains[d], chains[1 - d].choices.copy(), model, vote, randoms[d]) for d in (0, 1)]
        list(workers.map(lambda task: sweep(*task, Knobs()), tasks))
    return grow_diag_final_and(best_choices(chains[1]), best_choices(chains[0]))
