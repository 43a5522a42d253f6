"""Merge the link probabilities of the two directions into one alignment."""

import numpy as np

from fst.arrays import Floats, Ints
from fst.kernels import kernel
from giati.alignment.links import Links

# Below a half, so that one direction alone can join several words to one, as the other cannot.
THRESHOLD = 0.4


def likely_links(
    source_lengths: Ints, target_lengths: Ints, forward: Floats, backward: Floats
) -> Links:
    """Keep the links whose probability, averaged over both directions, exceeds `THRESHOLD`.

    For each target token, `forward` has the probability of every source position and then of
    null. `backward` is the same with the sides exchanged.

    >>> forward, backward = np.float32([1, 0, 0.9, 0.1, 0.3, 0.7]), np.float32([1, 0, 0, 0])
    >>> likely_links(np.int32([1]), np.int32([3]), forward, backward).rows()
    [[(0, 0), (0, 1)]]
    """
    # Every token hands out a probability of 1, and a link takes more than twice the threshold.
    room = int((source_lengths.sum() + target_lengths.sum()) / (2 * THRESHOLD)) + 1
    first = np.zeros(len(source_lengths) + 1, np.int32)
    source, target = np.empty((2, room), np.int32)
    _collect(source_lengths, target_lengths, forward, backward, Links(first, source, target))
    return Links(first, source[: first[-1]].copy(), target[: first[-1]].copy())


@kernel(allocates=False)
def _collect(
    source_lengths: Ints, target_lengths: Ints, forward: Floats, backward: Floats, links: Links
) -> None:
    n_links = forward_start = backward_start = 0
    for pair in range(len(source_lengths)):
        n_source, n_target = source_lengths[pair], target_lengths[pair]
        for i in range(n_source):
            for j in range(n_target):
                j_chooses_i = forward[forward_start + j * (n_source + 1) + i]
                i_chooses_j = backward[backward_start + i * (n_target + 1) + j]
                if j_chooses_i + i_chooses_j > 2 * THRESHOLD:
                    links.source[n_links], links.target[n_links] = i, j
                    n_links += 1
        links.first[pair + 1] = n_links
        forward_start += n_target * (n_source + 1)
        backward_start += n_source * (n_target + 1)
