"""Where the standard machine puts what it writes, and the tokens that tell its n-grams so.

The output is a row of open segments in their final order. Segment 0 begins the sentence. A phrase
goes into the gap after one segment, and joins the segment on its left, on its right, both or
neither. Inside a phrase, each minimal symbol is an event with a placement of its own.
"""

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Ragged, offsets
from fst.kernels import kernel

MOST_SEGMENTS = 4
JOINS_LEFT, JOINS_RIGHT = 1, 2
N_PLACEMENTS = 4 * MOST_SEGMENTS

# Where an event's words stand to those of the event before it. A phrase's first is NOT_YET_KNOWN.
NEXT, SWAPPED, FURTHER_ON, FURTHER_BACK, NOT_YET_KNOWN = range(5)
# What lies beside an event's words when they are written: a gap, words, or the phrase's edge.
GAP, WORDS, EDGE = range(3)
UNPLACED = 127  # the code of an event that only reads, or only adds a word to the next event
CODE_BITS = 7  # an event is `symbol << CODE_BITS | code`
N_TOKENS = 4 * 4 * 3  # the n-grams' first words; the symbols or classes follow

# A phrase's joins; whether it is just after the last event, just before it, or anywhere before it.
How = tuple[int, int, int, int]


def are_placeable(events: Ragged, writes: NDArray[np.bool_]) -> bool:
    """Say whether every code has a token, and just the phrases that write have a placed event."""
    codes = (events.values & UNPLACED).astype(np.uint8)
    is_placed = codes != UNPLACED
    has_token = (codes >> 4 <= NOT_YET_KNOWN) & (codes >> 2 & 3 <= EDGE) & (codes & 3 <= EDGE)
    n_placed = np.diff(offsets(is_placed)[events.first])
    return np.array_equal(has_token, is_placed) and np.array_equal(n_placed > 0, writes)


@kernel(inline=True, allocates=False)
def event_code(order: int, left: int, right: int) -> int:
    return order << 4 | left << 2 | right


@kernel(inline=True, allocates=False)
def decode_event(event: int) -> tuple[int, int, int]:
    """Undo `event_code`. An UNPLACED event has an order above NOT_YET_KNOWN."""
    return event >> 4 & 7, event >> 2 & 3, event & 3


@kernel(inline=True, allocates=False)
def placement_token(event: int, how: How, n_segments: int) -> tuple[int, int]:
    """Return the token for a placed event, and the number of segments that it leaves."""
    joins, follows, precedes, goes_back = how
    order, left, right = decode_event(event)
    if order == NOT_YET_KNOWN:
        if goes_back:
            order = SWAPPED if precedes and right == EDGE else FURTHER_BACK
        else:
            order = NEXT if follows and left == EDGE else FURTHER_ON
    left = joins & JOINS_LEFT if left == EDGE else left
    right = joins >> 1 if right == EDGE else right
    n_segments += 1 - left - right
    return ((order * 2 + left) * 2 + right) * 3 + min(max(n_segments - 1, 0), 2), n_segments


@kernel(inline=True, allocates=False)
def placement_of(gap: int, joins: int, last_segment: int) -> int:
    """Placements count from the segment last written in, so that 0 is simply to carry on."""
    return (gap - last_segment) % MOST_SEGMENTS << 2 | joins ^ JOINS_LEFT


@kernel(inline=True, allocates=False)
def gap_and_joins(placement: int, last_segment: int) -> tuple[int, int]:
    return (last_segment + (placement >> 2)) % MOST_SEGMENTS, placement & 3 ^ JOINS_LEFT
