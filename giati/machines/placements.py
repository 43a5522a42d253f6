"""Where the standard machine puts what it writes, and the tokens that tell its n-grams so.

The output is a row of open segments in their final order. Segment 0 begins the sentence. A phrase
goes into the gap after one segment, and joins the segment on its left, on its right, both or
neither. Inside a phrase, each minimal symbol is an event with a placement of its own.
"""

from fst.kernels import kernel

MOST_SEGMENTS = 4
JOINS_LEFT, JOINS_RIGHT = 1, 2
N_PLACEMENTS = 4 * MOST_SEGMENTS

# Where an event's words stand to those of the event before it. A phrase's first is NOT_YET_KNOWN.
NEXT, SWAPPED, FURTHER_ON, FURTHER_BACK, NOT_YET_KNOWN = range(5)
# What lies beside an event's words when they are written: a gap, words, or the phrase's edge.
GAP, WORDS, EDGE = range(3)
UNPLACED = 63  # the code of an event that only reads, or only adds a word to the next event
CODE_BITS = 6  # an event is `symbol << CODE_BITS | code`
N_TOKENS = 4 * 4 * 3  # the n-grams' first words; the symbols or classes follow


@kernel(inline=True, allocates=False)
def event_code(order: int, left: int, right: int) -> int:
    return (order * 3 + left) * 3 + right


@kernel(inline=True, allocates=False)
def decode_event(event: int) -> tuple[int, int, int]:
    """Undo `event_code`. An UNPLACED event has an order above NOT_YET_KNOWN."""
    code = event & (1 << CODE_BITS) - 1
    return code // 9, code // 3 % 3, code % 3


@kernel(inline=True, allocates=False)
def placement_token(
    event: int, joins: int, follows: int, precedes: int, goes_back: int, n_segments: int
) -> tuple[int, int]:
    """Return the token for a placed event, and the number of segments that it leaves.

    Its phrase `joins` its neighbours so, and `follows` or `precedes` the last event directly, or
    neither; it `goes_back` if it stands before that event.
    """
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
def gap_and_joins(placement: int, last_segment: int) -> tuple[int, int]:
    """Placements count from the segment last written in, so that 0 is simply to carry on."""
    return (last_segment + (placement >> 2)) % MOST_SEGMENTS, placement & 3 ^ JOINS_LEFT
