"""The standard machine: it reads the source in order, and lets the output wait in open segments.

After Chang and Collins (2017), a segment is known only by its boundaries. Its first few words
are scored once the words before them are known. Until then it carries a guess at their cost.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Floats, Ints, Ragged, within
from fst.kernels import float32, kernel, uint32
from fst.ngram import Ngram, advance
from giati.machines.placements import (
    CODE_BITS,
    EDGE,
    JOINS_LEFT,
    JOINS_RIGHT,
    N_PLACEMENTS,
    N_TOKENS,
    NOT_YET_KNOWN,
    decode_event,
    gap_and_joins,
    placement_token,
)
import os

WAITING_WORDS = int(os.environ.get("WW", 3))  # at the start of a segment; later words make do with the context inside it

# A state is these numbers, and then SEGMENT numbers for each segment.
JOINT, PLACED, CLASS_PLACED, N_SEGMENTS, LAST_SEGMENT, LAST_EDGES, HEADER = range(7)
TARGET, TARGET_CLASS, GUESS, LENGTH, WORDS = range(5)
SEGMENT = WORDS + WAITING_WORDS
_GUESS_UNIT = 256  # a guess is a whole number, so that taking it back leaves no rounding

# The features that depend on the state, in the order of their weights.
FEATURES = (
    *("joint n-gram", "placement n-gram", "class placement n-gram"),
    *("target n-gram", "target class n-gram"),
    *("left open", "left joined", "left adjacent", "right open", "right joined", "right adjacent"),
    *("gaps", "distortion", "jumps"),
)
_JOINT, _PLACED, _CLASS_PLACED, _TARGET, _TARGET_CLASS, _LEFT = range(6)
_RIGHT, _GAPS, _DISTORTION, _JUMPS = 8, 11, 12, 13
N_FEATURES, N_NGRAMS = len(FEATURES), 5


Memo = NDArray[np.void]
_RECALLED, _MEMO_BITS = np.dtype([("key", "u8"), ("cost", "f4"), ("state", "i4")]), 13


class Writer(NamedTuple):
    """The n-grams over the output."""

    words: Ngram
    classes: Ngram
    word_number: Ints  # of each target word in `words`, which may have come from a file
    word_class: Ints


class Placer(NamedTuple):
    """The n-grams over events and their placements in turn."""

    symbols: Ngram
    classes: Ngram
    symbol_class: Ints


class Standard(NamedTuple):
    events: Ragged  # of each phrase
    orientation: Floats  # by phrase: the costs of left and right being open, joined or adjacent
    target_estimate: Floats  # by phrase: the weighted cost of its words out of context
    placer: Placer
    writer: Writer

    def is_sound(self, n_phrases: int, n_symbols: int, n_words: int) -> bool:
        placer, writer = self.placer, self.writer
        return (
            all(ngram.is_sound() for ngram in (*placer[:2], *writer[:2]))
            and self.events.n_rows == len(self.target_estimate) == n_phrases
            and self.events.is_sound(n_symbols << CODE_BITS)
            and self.orientation.shape == (n_phrases, 6)
            and placer.symbols.n_words == N_TOKENS + n_symbols == N_TOKENS + len(placer[2])
            and within(placer.symbol_class, 0, placer.classes.n_words - N_TOKENS)
            and writer.word_number.shape == writer.word_class.shape == (n_words,)
            and within(writer.word_number, 0, writer.words.n_words)
            and within(writer.word_class, 0, writer.classes.n_words)
        )


def start_state(joint: Ngram, standard: Standard, most_segments: int) -> Ints:
    state = np.zeros(HEADER + most_segments * SEGMENT, np.int32)
    state[:N_SEGMENTS] = [ngram.start[0] for ngram in (joint, *standard.placer[:2])]
    state[N_SEGMENTS], state[LAST_EDGES] = 1, JOINS_RIGHT
    state[HEADER : HEADER + GUESS] = [ngram.start[0] for ngram in standard.writer[:2]]
    state[HEADER + LENGTH] = WAITING_WORDS + 1
    return state


class Steps(NamedTuple):
    """Room for the states that one phrase can lead to, by placement."""

    states: Ints
    costs: Floats  # inf where the placement is impossible, or not worth finishing
    features: Floats
    memo: Memo


def new_steps(width: int) -> Steps:
    return Steps(
        np.zeros((N_PLACEMENTS, width), np.int32),
        np.zeros(N_PLACEMENTS, np.float32),
        np.zeros((N_PLACEMENTS, N_FEATURES), np.float32),
        np.zeros(1 << _MEMO_BITS, _RECALLED),
    )


@kernel(inline=True, allocates=False)
def _recall(memo: Memo, which: int, ngram: Ngram, state: int, word: int) -> tuple[float, int]:
    """`advance`, remembered: neighbouring hypotheses mostly ask an n-gram the same questions."""
    key = np.uint64(state) << np.uint64(32) | np.uint64(word << 3 | which + 1)
    entry = memo[key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _MEMO_BITS)]
    if entry.key != key:
        entry.key = key
        entry.cost, entry.state = advance(ngram, state, word)
    return entry.cost, entry.state


@kernel(inline=True, allocates=False)
def standard_step(
    standard: Standard,
    joint: Ngram,
    weights: Floats,
    state: Ints,
    phrase: int,
    n_read: int,
    words: Ints,
    wanted: int,
    spent: float,
    limits: Floats,
    steps: Steps,
) -> int:
    """Try the placements whose bits are set in `wanted`; return the bits of those that were made.

    One is given up if it looks like taking `spent` past the limit for its number of segments.
    """
    events = standard.events.values[standard.events.first[phrase] : standard.events.first[phrase + 1]]
    joint_cost, joint_state, memo = float32(0), state[JOINT], steps.memo
    for event in events:
        cost, joint_state = _recall(memo, _JOINT, joint, joint_state, event >> CODE_BITS)
        joint_cost += float32(cost)
    n_before, last, made = state[N_SEGMENTS], state[LAST_SEGMENT], 0
    most_segments = (len(state) - HEADER) // SEGMENT
    ahead = standard.target_estimate[phrase]

    for placement in range(N_PLACEMENTS if len(words) else 1):
        gap, joins = gap_and_joins(placement, last)
        left, right = joins & JOINS_LEFT, joins >> 1
        n_after = n_before + 1 - left - right
        if not wanted >> placement & 1 or gap + right >= n_before or n_after > most_segments:
            continue
        features, following = steps.features[placement], steps.states[placement]
        follows = left & (gap == last) & state[LAST_EDGES] >> 1
        precedes = right & (gap + 1 == last) & state[LAST_EDGES]
        for feature in range(N_FEATURES):
            features[feature] = 0
        features[_JOINT], features[_DISTORTION] = joint_cost, (n_before - 1) * n_read
        if len(words):
            features[_LEFT + left + follows] = standard.orientation[phrase, left + follows]
            features[_RIGHT + right + precedes] = standard.orientation[phrase, 3 + right + precedes]
            features[_GAPS], features[_JUMPS] = joins == 0, not (follows or precedes)
        limit = limits[n_after - 1] - spent - ahead
        if _weighted(weights, features) > limit:
            continue
        edges = _place(
            standard.placer, memo, events, state, following, features, joins, follows, precedes, gap < last
        )
        if _weighted(weights, features) > limit:
            continue

        following[JOINT], following[N_SEGMENTS] = joint_state, n_after
        following[LAST_SEGMENT], following[LAST_EDGES] = gap + 1 - left, edges
        guess = _write(standard.writer, memo, weights, words, state, following, features, gap, joins)
        steps.costs[placement] = spent + _weighted(weights, features) + guess
        made |= 1 << placement
    return made


@kernel(inline=True, allocates=False, reorder=True)
def _weighted(weights: Floats, features: Floats) -> float:
    total = float32(0)
    for feature in range(N_FEATURES):
        total += weights[feature] * features[feature]
    return total


@kernel(inline=True, allocates=False)
def _place(
    placer: Placer,
    memo: Memo,
    events: Ints,
    state: Ints,
    following: Ints,
    features: Floats,
    joins: int,
    follows: int,
    precedes: int,
    goes_back: int,
) -> int:
    """Score each event and its placement. Return the edges of its segment that the last touches."""
    placed, classed = state[PLACED], state[CLASS_PLACED]
    n_segments, edges = state[N_SEGMENTS], state[LAST_EDGES]
    for event in events:
        symbol = event >> CODE_BITS
        cost, placed = _recall(memo, _PLACED, placer.symbols, placed, N_TOKENS + symbol)
        features[_PLACED] += cost
        cost, classed = _recall(memo, _CLASS_PLACED, placer.classes, classed, N_TOKENS + placer.symbol_class[symbol])
        features[_CLASS_PLACED] += cost
        order, left, right = decode_event(event)
        if order <= NOT_YET_KNOWN:
            token, n_segments = placement_token(event, joins, follows, precedes, goes_back, n_segments)
            cost, placed = _recall(memo, _PLACED, placer.symbols, placed, token)
            features[_PLACED] += cost
            cost, classed = _recall(memo, _CLASS_PLACED, placer.classes, classed, token)
            features[_CLASS_PLACED] += cost
            edges = (JOINS_LEFT * (left == EDGE) | JOINS_RIGHT * (right == EDGE)) & ~joins
    following[PLACED], following[CLASS_PLACED] = placed, classed
    return edges


@kernel(inline=True, allocates=False)
def _write(
    writer: Writer,
    memo: Memo,
    weights: Floats,
    words: Ints,
    state: Ints,
    following: Ints,
    features: Floats,
    gap: int,
    joins: int,
) -> float:
    """Fill in the segments of `following`. Return by how much their guesses exceed the old ones."""
    left, right = joins & JOINS_LEFT, joins >> 1
    own, after = HEADER + (gap + 1 - left) * SEGMENT, HEADER + (gap + 1) * SEGMENT
    moved = (left + right - 1) * SEGMENT  # how far the later segments shift towards the front
    for at in range(HEADER, len(state)):
        source = at if at < after else at + moved
        is_new = (not left and own <= at < own + SEGMENT) or source >= len(state)
        following[uint32(at)] = 0 if is_new else state[uint32(source)]
    segment = following[own : own + SEGMENT]
    guess = -segment[GUESS]
    for word in words:
        _append(writer, memo, weights, segment, word, features)
    if right:
        neighbour = state[after : after + SEGMENT]
        for word in neighbour[WORDS : WORDS + min(neighbour[LENGTH], WAITING_WORDS)]:
            _append(writer, memo, weights, segment, word, features)
        if neighbour[LENGTH] > WAITING_WORDS:
            segment[TARGET], segment[TARGET_CLASS] = neighbour[TARGET], neighbour[TARGET_CLASS]
        guess -= neighbour[GUESS]
    return float32(guess + segment[GUESS]) / float32(_GUESS_UNIT)


@kernel(inline=True, allocates=False)
def _append(writer: Writer, memo: Memo, weights: Floats, segment: Ints, word: int, features: Floats) -> None:
    """A new segment is all zeros, so its n-grams start at their ROOT."""
    number, kind = writer.word_number[uint32(word)], writer.word_class[uint32(word)]
    cost, segment[TARGET] = _recall(memo, _TARGET, writer.words, segment[TARGET], number)
    class_cost, segment[TARGET_CLASS] = _recall(memo, _TARGET_CLASS, writer.classes, segment[TARGET_CLASS], kind)
    if segment[LENGTH] < WAITING_WORDS:
        segment[WORDS + segment[LENGTH]] = word
        guess = weights[_TARGET] * cost + weights[_TARGET_CLASS] * class_cost
        segment[GUESS] += int(guess * _GUESS_UNIT)
    else:
        features[_TARGET] += cost
        features[_TARGET_CLASS] += class_cost
    segment[LENGTH] = min(segment[LENGTH] + 1, WAITING_WORDS + 1)


@kernel(inline=True, allocates=False)
def standard_final(
    standard: Standard, joint: Ngram, weights: Floats, state: Ints, features: Floats
) -> float:
    for feature in range(N_FEATURES):
        features[feature] = 0
    features[_JOINT] = joint.final_cost[state[JOINT]]
    features[_PLACED] = standard.placer.symbols.final_cost[state[PLACED]]
    features[_CLASS_PLACED] = standard.placer.classes.final_cost[state[CLASS_PLACED]]
    features[_TARGET] = standard.writer.words.final_cost[state[HEADER + TARGET]]
    features[_TARGET_CLASS] = standard.writer.classes.final_cost[state[HEADER + TARGET_CLASS]]
    return _weighted(weights, features) if state[N_SEGMENTS] == 1 else float32(np.inf)
