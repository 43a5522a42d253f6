"""Collapsed Gibbs sampling of one direction's links (Östling and Tiedemann 2016)."""

from typing import NamedTuple

import numpy as np

from fst.arrays import Floats, Ints, Ragged, owners
from fst.kernels import kernel

MAX_FERTILITY = 8


class Knobs(NamedTuple):
    alpha: float = 0.001
    null: float = 0.2
    fert: float = 4.0
    agree: float = 5.0
    agree1: float = 1.0
    jump_prior: float = 0.5
    flat: float = 0.0
    power: float = 1.0
    mass: float = 0.0
    rate: float = 1.0


class Chain(NamedTuple):
    source: Ragged
    target: Ragged
    cells: Ints
    choices: Ints
    pair_counts: Floats
    word_counts: Floats
    fertility_counts: Floats
    jump_counts: Floats
    votes: Floats


def start_chain(source: Ragged, target: Ragged, random: np.random.Generator) -> Chain:
    pairs = owners(target.first)
    lengths = source.lengths[pairs]
    first_cell = np.concatenate([[0], np.cumsum(lengths + 1, dtype=np.int64)])
    cells = np.empty(first_cell[-1], np.int32)
    n_words = int(source.values.max()) + 2
    order = np.argsort(target.values, kind="stable")
    n = _index(
        source, target.values, pairs, order, first_cell, np.full(n_words, -1, np.int32), cells
    )
    choices = random.integers(lengths, dtype=np.int32)
    chosen = source.first[pairs] + choices
    fertility = np.bincount(chosen, minlength=len(source.values)).clip(max=MAX_FERTILITY)
    fertility_counts = np.zeros((n_words, MAX_FERTILITY + 1), np.float32)
    np.add.at(fertility_counts, (source.values, fertility), np.float32(1))
    return Chain(
        source,
        target,
        cells,
        choices,
        np.bincount(cells[first_cell[:-1] + choices], minlength=n).astype(np.int32),
        np.bincount(source.values[chosen], minlength=n_words).astype(np.int32),
        fertility_counts,
        np.zeros(2 * int(source.lengths.max()) + 3, np.float32),
        np.zeros(len(cells), np.float32),
    )


@kernel(allocates=False)
def _index(source, words, pairs, order, first_cell, latest, cells):
    n = 0
    start = 0
    word = -1
    for token in order:
        if words[token] != word:
            word, start = words[token], n
            n += 1
        pair = pairs[token]
        cell = first_cell[token]
        for other in source.values[source.first[pair] : source.first[pair + 1]]:
            if latest[other] < start:
                latest[other] = n
                n += 1
            cells[cell] = latest[other]
            cell += 1
        cells[cell] = start
    return n


def sweep(chain, other, model, vote, random, knobs):
    size = len(chain.jump_counts)
    jumps = chain.jump_counts + np.float32(knobs.jump_prior)
    jumps /= jumps.sum()
    jumps = jumps ** np.float32(knobs.power)
    jumps /= jumps.sum()
    if model == 1:
        jumps[:] = 1
    chain.jump_counts[:] = 0
    prior = chain.fertility_counts.sum(0) + 1
    prior *= knobs.fert / prior.sum()
    n_target = np.count_nonzero(np.bincount(chain.target.values))
    _sweep(
        chain,
        other,
        model,
        vote,
        random.random(len(chain.choices), np.float32),
        jumps,
        jumps[::-1].copy(),
        prior,
        np.float32(knobs.alpha),
        np.float32(knobs.mass or knobs.alpha * n_target),
        np.float32(knobs.null),
        np.float32(knobs.agree if model > 1 else knobs.agree1),
        np.zeros(size, np.float32),
        np.zeros(size, np.float32),
        np.zeros(size, np.int32),
    )


@kernel(allocates=False, inline=True)
def _appeal(chain, word, fertility, prior, mass, model):
    appeal = np.float32(1) / (np.float32(chain.word_counts[word]) + mass)
    if model == 3:
        now, then = min(fertility, MAX_FERTILITY - 1), min(fertility + 1, MAX_FERTILITY)
        counts = chain.fertility_counts
        appeal *= (counts[word, then] + prior[then]) / (
            max(counts[word, now] - np.float32(1), np.float32(0)) + prior[now]
        )
    return appeal


@kernel(allocates=False, reorder=True)
def _sweep(
    chain,
    other,
    model,
    vote,
    draws,
    jumps,
    back,
    prior,
    alpha,
    mass,
    null,
    agree,
    weights,
    appeal,
    fertility,
):
    centre = len(jumps) // 2
    cell = 0
    counts = chain.pair_counts
    for pair in range(len(chain.source.first) - 1):
        words = chain.source.values[chain.source.first[pair] : chain.source.first[pair + 1]]
        theirs = other[chain.source.first[pair] : chain.source.first[pair + 1]]
        start = chain.target.first[pair]
        choices = chain.choices[start : chain.target.first[pair + 1]]
        n = len(words)
        for i in range(n + 1):
            fertility[i] = 0
        for i in choices:
            fertility[i] += 1
        for i in range(n):
            appeal[i] = _appeal(chain, words[i], fertility[i], prior, mass, model)
        before = -1
        for j in range(len(choices)):
            cells = chain.cells[cell : cell + n + 1]
            after = n
            for k in range(j + 1, len(choices)):
                if choices[k] < n:
                    after = choices[k]
                    break
            i = choices[j]
            counts[cells[i]] -= 1
            if i < n:
                word = words[i]
                chain.word_counts[word] -= 1
                chain.fertility_counts[word, min(fertility[i], MAX_FERTILITY)] -= 1
                fertility[i] -= 1
                chain.fertility_counts[word, min(fertility[i], MAX_FERTILITY)] += 1
                appeal[i] = _appeal(chain, word, fertility[i], prior, mass, model)
            else:
                chain.word_counts[-1] -= 1
            into, out = jumps[centre - before :], back[centre - after :]
            total = np.float32(0)
            for i in range(n):
                w = (np.float32(counts[np.uint32(cells[i])]) + alpha) * appeal[i] * into[i] * out[i]
                w *= agree if theirs[i] == j else np.float32(1)
                weights[i] = w
                total += w
            weights[n] = (
                null
                * (np.float32(counts[cells[n]]) + alpha)
                / (np.float32(chain.word_counts[-1]) + mass)
                * jumps[centre + after - before]
            )
            total += weights[n]
            if vote:
                votes = chain.votes[cell : cell + n + 1]
                for i in range(n + 1):
                    votes[i] += weights[i] / total
            left = draws[start + j] * total
            i = 0
            while i < n and left >= weights[i]:
                left -= weights[i]
                i += 1
            choices[j] = i
            counts[cells[i]] += 1
            if i < n:
                word = words[i]
                chain.word_counts[word] += 1
                chain.fertility_counts[word, min(fertility[i], MAX_FERTILITY)] -= 1
                fertility[i] += 1
                chain.fertility_counts[word, min(fertility[i], MAX_FERTILITY)] += 1
                appeal[i] = _appeal(chain, word, fertility[i], prior, mass, model)
                chain.jump_counts[centre + i - before] += 1
                before = i
            else:
                chain.word_counts[-1] += 1
            cell += n + 1
        chain.jump_counts[centre + n - before] += 1


def best_choices(chain):
    best = np.empty_like(chain.choices)
    _best(chain.source.lengths[owners(chain.target.first)], chain.votes, best)
    return Ragged(chain.target.first, best)


@kernel(allocates=False)
def _best(lengths, votes, best):
    cell = 0
    for token in range(len(best)):
        n = lengths[token]
        best[token], most = -1, votes[cell + n]
        for i in range(n):
            if votes[cell + i] > most:
                best[token], most = i, votes[cell + i]
        cell += n + 1
