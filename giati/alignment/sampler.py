"""Collapsed Gibbs sampling of the links in one direction (Östling and Tiedemann 2016).

Each target token chooses a position in its source sentence, or the null word after the last one.
The weight of a choice is a product. IBM 1 has only a lexical term, whose sparse Dirichlet prior
favours few translations for each word. The HMM adds the jumps into and out of the position, and
the last model adds the source word's fertility: how many tokens choose it.

One term is not the paper's. After Liang et al. (2006), a link that the opposite direction has
chosen weighs more, so that the two directions correct each other as they learn.
"""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from fst.arrays import Floats, Ints, Ragged, offsets, owners
from fst.kernels import kernel
from giati.alignment.cells import number_cells

LEXICAL_PRIOR = np.float32(0.001)
FERTILITY_PRIOR = 4.0  # a word starts with this many sightings of the corpus's usual fertilities
MAX_FERTILITY = 8  # higher ones are counted as this
NULL_WEIGHT = np.float32(0.3)
AGREEMENT = np.float32(4.0)
JUMP_POWER = 0.7  # at full strength, jumps outvote the words and links stick to the diagonal

_ZERO, _ONE = np.float32(0), np.float32(1)  # a plain literal would widen sums to 64 bits


class Model(IntEnum):
    IBM1 = 1
    HMM = 2
    FERTILITY = 3


class _Chain(NamedTuple):
    """The current links, and the counts that follow from them."""

    source: Ragged  # every sentence ends with the null word
    choices: Ragged  # a source position for each target token
    cells: Ints  # places in `pair_counts`
    pair_counts: Ints
    word_counts: Ints  # by source word
    fertilities: Ints  # by source token
    fertility_counts: Ints  # by source word and fertility


class _Terms(NamedTuple):
    """What stays fixed during a sweep."""

    lexical_mass: np.float32  # the prior, summed over the target vocabulary
    jumps: Floats  # no movement is in the middle
    jumps_reversed: Floats
    fertility_prior: Floats  # empty if fertility is not modelled
    agreement: np.float32
    opposite: Ragged  # a target position for each source token
    draws: Floats  # a uniform random number for each target token


class Sampler:
    """A Markov chain over the links from target tokens to source positions."""

    def __init__(self, source: Ragged, target: Ragged, random: np.random.Generator) -> None:
        self._random = random
        self._chain = _diagonal_chain(source, target, random)
        self._lexical_mass = np.float32(
            LEXICAL_PRIOR * np.bincount(target.values).astype(bool).sum()
        )
        self._jump_counts = np.zeros(2 * self._chain.source.lengths.max() + 1, np.int32)
        self.votes = np.zeros(len(self._chain.cells), np.float32)

    def choices(self) -> Ragged:
        """Return a copy of the current links, which a sweep in another thread cannot change."""
        return Ragged(self._chain.choices.first, self._chain.choices.values.copy())

    def sweep(self, model: Model, opposite: Ragged, vote: float) -> Self:
        """Draw every link again, given the `choices` of the opposite direction.

        The probability of each choice, times `vote`, is added to its cell of `votes`.
        """
        jumps = self._jump_weights(model)
        terms = _Terms(
            self._lexical_mass,
            jumps,
            jumps[::-1].copy(),
            self._fertility_prior(model),
            _ONE if model is Model.IBM1 else AGREEMENT,  # early links are not worth agreeing with
            opposite,
            self._random.random(len(self._chain.choices.values), np.float32),
        )
        self._jump_counts[:] = 0
        appeals, weights = np.empty((2, len(jumps)), np.float32)
        _sweep(
            self._chain, terms, appeals, weights, self._jump_counts, self.votes, np.float32(vote)
        )
        return self

    def _jump_weights(self, model: Model) -> Floats:
        size = len(self._jump_counts)
        if model is Model.IBM1:
            return np.ones(size, np.float32)
        prior = 1 / (1 + np.abs(np.arange(size) - (size // 2 + 1)))  # highest for the next word
        weights = (self._jump_counts + prior) ** JUMP_POWER
        return (weights / weights.sum()).astype(np.float32)

    def _fertility_prior(self, model: Model) -> Floats:
        if model is not Model.FERTILITY:
            return np.empty(0, np.float32)
        usual = self._chain.fertility_counts[:-1].sum(axis=0) + 1  # the null word is the last
        return (FERTILITY_PRIOR * usual / usual.sum()).astype(np.float32)


def _diagonal_chain(source: Ragged, target: Ragged, random: np.random.Generator) -> _Chain:
    """Start near the diagonal, the best guess for words that the corpus cannot tell apart."""
    pairs = owners(target.first)
    places = np.arange(len(pairs)) - target.first[pairs]
    n_source, n_target = source.lengths[pairs], target.lengths[pairs]
    choices = ((places * n_source + random.integers(n_source)) // n_target).astype(np.int32)

    null = int(source.values.max()) + 1
    source = Ragged(offsets(source.lengths + 1), np.insert(source.values, source.first[1:], null))
    cells, rows = number_cells(source, target)
    chosen = source.first[pairs] + choices
    fertilities = _tally(chosen, len(source.values))
    width = MAX_FERTILITY + 1
    sightings = source.values * width + np.minimum(fertilities, MAX_FERTILITY)
    return _Chain(
        source,
        Ragged(target.first, choices),
        cells,
        _tally(cells[rows + choices], cells.max() + 1),
        _tally(source.values[chosen], null + 1),
        fertilities,
        _tally(sightings, (null + 1) * width).reshape(-1, width),
    )


def _tally(values: Ints, size: int) -> Ints:
    return np.bincount(values, minlength=size).astype(np.int32)


@kernel(allocates=False, reorder=True)
def _sweep(
    chain: _Chain,
    terms: _Terms,
    appeals: Floats,
    weights: Floats,
    jump_counts: Ints,
    votes: Floats,
    vote: np.float32,
) -> None:
    middle, row = len(terms.jumps) // 2, 0
    choices = chain.choices.values
    for pair in range(len(chain.source.first) - 1):
        source_start = chain.source.first[pair]
        null = chain.source.first[pair + 1] - source_start - 1
        null_word = chain.source.values[source_start + null]
        start, end = chain.choices.first[pair], chain.choices.first[pair + 1]
        opposite = terms.opposite.values[terms.opposite.first[pair] :]
        for i in range(null):
            appeals[i] = _appeal(chain, terms, source_start + i)

        before = -1  # jumps pass over the tokens that chose null
        for token in range(start, end):
            following = token + 1
            while following < end and choices[following] == null:
                following += 1
            after = choices[following] if following < end else null

            cells, choice = chain.cells[row:], choices[token]
            _count(chain, source_start + choice, cells[choice], -1)
            # Another token of the same word keeps a slightly stale appeal, which saves a loop.
            appeals[choice] = _appeal(chain, terms, source_start + choice)

            into, out_of = terms.jumps[middle - before :], terms.jumps_reversed[middle - after :]
            total = weights[null] = (
                NULL_WEIGHT
                * (np.float32(chain.pair_counts[cells[null]]) + LEXICAL_PRIOR)
                / (np.float32(chain.word_counts[null_word]) + terms.lexical_mass)
                * terms.jumps[middle + after - before]
            )
            for i in range(null):
                lexical = np.float32(chain.pair_counts[np.uint32(cells[i])]) + LEXICAL_PRIOR
                agreement = terms.agreement if opposite[i] == token - start else _ONE
                weights[i] = lexical * appeals[i] * into[i] * out_of[i] * agreement
                total += weights[i]
            if vote:
                row_votes = votes[row:]
                for i in range(null + 1):
                    row_votes[i] += weights[i] * (vote / total)

            choice, left = 0, terms.draws[token] * total
            while choice < null and left >= weights[choice]:
                left -= weights[choice]
                choice += 1
            choices[token] = choice
            _count(chain, source_start + choice, cells[choice], 1)
            if choice < null:
                appeals[choice] = _appeal(chain, terms, source_start + choice)
                jump_counts[middle + choice - before] += 1
                before = choice
            row += null + 1
        jump_counts[middle + null - before] += 1


@kernel(allocates=False, inline=True)
def _count(chain: _Chain, source_token: int, word_pair: int, change: int) -> None:
    """Add a link to the counts, or take it out."""
    word, fertility = chain.source.values[source_token], chain.fertilities[source_token]
    chain.pair_counts[word_pair] += change
    chain.word_counts[word] += change
    chain.fertilities[source_token] += change
    chain.fertility_counts[word, min(fertility, MAX_FERTILITY)] -= 1
    chain.fertility_counts[word, min(fertility + change, MAX_FERTILITY)] += 1


@kernel(allocates=False, inline=True)
def _appeal(chain: _Chain, terms: _Terms, source_token: int) -> np.float32:
    """Return the part of a link's weight that is the same for every target token."""
    word, prior = chain.source.values[source_token], terms.fertility_prior
    appeal = _ONE / (np.float32(chain.word_counts[word]) + terms.lexical_mass)
    if len(prior) == 0:
        return appeal
    now = min(chain.fertilities[source_token], MAX_FERTILITY - 1)
    others_now = max(np.float32(chain.fertility_counts[word, now]) - _ONE, _ZERO)
    others_higher = np.float32(chain.fertility_counts[word, now + 1])
    return appeal * (others_higher + prior[now + 1]) / (others_now + prior[now])
