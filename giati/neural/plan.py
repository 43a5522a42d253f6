"""How large a network a corpus gets, and which batches it sees. The clock plays no part."""

from math import ceil
from typing import NamedTuple

import numpy as np

from fst.arrays import Ints, Ragged
from giati.neural.rows import Longs

_MOST_WORK = 1.1e11  # words read times width squared
_MOST_PASSES = 10
_FEWEST_STEPS = 110


class Plan(NamedTuple):
    width: int
    depth: int
    passes: float
    fewest_steps: int
    batch_words: int
    dropout: float


def choose_plan(source: Ragged, target: Ragged, effort: float) -> Plan:
    n_words = len(source.values) + len(target.values) + 2 * source.n_rows
    width = 64 if n_words < 20_000 else 128 if n_words < 300_000 else 192
    usual_passes = min(_MOST_PASSES, _MOST_WORK / (n_words * width**2))
    passes = effort * usual_passes
    batch_words = int(np.clip(5 * n_words**0.5, 400, 2800))
    dropout = float(np.interp(passes, [2, 5, 10], [0, 0.1, 0.3]))
    return Plan(width, 2, passes, ceil(effort * _FEWEST_STEPS), batch_words, dropout)


def batches(source: Ints, target: Ints, plan: Plan, random: np.random.Generator) -> list[Longs]:
    """Return the pairs of each step, given the sentences' lengths."""
    steps = _one_pass(source, target, plan.batch_words, random)
    n_steps = max(plan.fewest_steps, round(plan.passes * len(steps)))
    while len(steps) < n_steps:
        steps += _one_pass(source, target, plan.batch_words, random)
    return steps[:n_steps]


def _one_pass(source: Ints, target: Ints, size: int, random: np.random.Generator) -> list[Longs]:
    """Batch pairs of like lengths together, so that little is padding."""
    band = np.floor(7 * np.log(target + 3))
    zigzag = np.where(band % 2, source, -source)  # a batch that spans two bands stays even
    order = np.lexsort((random.random(len(band)), zigzag, band))
    batch = np.cumsum((source + target + 2)[order]) // size
    cut = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
    return [cut[number] for number in random.permutation(len(cut))]
