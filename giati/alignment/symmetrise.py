"""Merge the alignments of the two directions by grow-diag-final-and (Koehn et al. 2005)."""

import numpy as np

from fst.arrays import Ints, Ragged
from fst.kernels import kernel
from giati.alignment.links import Links

_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def grow_diag_final_and(source_choices: Ragged, target_choices: Ragged) -> Links:
    """Merge two alignments, in which each word chose a position on the other side, or -1.

    Links that both words chose are kept. Another chosen link is added if it touches a kept one
    and one of its words is still free, and at the end if both its words are.

    >>> grow_diag_final_and(Ragged.of([[0, 2]]), Ragged.of([[0, 0, -1]])).rows()
    [[(0, 0), (0, 1), (1, 2)]]
    """
    room = len(source_choices.values) + len(target_choices.values)
    links = Links(np.zeros_like(source_choices.first), *np.empty((2, room), np.int32))
    longest = source_choices.lengths.max(initial=0), target_choices.lengths.max(initial=0)
    source_linked, target_linked = np.empty((2, max(longest)), np.int32)
    kept = np.empty(longest, np.bool_)
    _merge_pairs(source_choices, target_choices, kept, source_linked, target_linked, links)
    n_links = links.first[-1]
    return Links(links.first, links.source[:n_links].copy(), links.target[:n_links].copy())


@kernel(allocates=False)
def _merge_pairs(
    source_choices: Ragged,
    target_choices: Ragged,
    kept: np.ndarray,
    source_linked: Ints,
    target_linked: Ints,
    links: Links,
) -> None:
    n_links = 0
    for pair in range(len(links.first) - 1):
        j_of = source_choices.values[source_choices.first[pair] : source_choices.first[pair + 1]]
        i_of = target_choices.values[target_choices.first[pair] : target_choices.first[pair + 1]]
        _merge(j_of, i_of, kept, source_linked, target_linked)
        for i in range(len(j_of)):
            for j in range(len(i_of)):
                if kept[i, j]:
                    links.source[n_links], links.target[n_links] = i, j
                    n_links += 1
        links.first[pair + 1] = n_links


@kernel(allocates=False)
def _merge(
    j_of: Ints, i_of: Ints, kept: np.ndarray, source_linked: Ints, target_linked: Ints
) -> None:
    n_source, n_target = len(j_of), len(i_of)
    for j in range(n_target):
        target_linked[j] = i_of[j] >= 0 and j_of[i_of[j]] == j
    for i in range(n_source):
        source_linked[i] = j_of[i] >= 0 and i_of[j_of[i]] == i
        for j in range(n_target):
            kept[i, j] = j_of[i] == j and i_of[j] == i

    growing = True
    while growing:
        growing = False
        for row in range(n_source):
            for column in range(n_target):
                if not kept[row, column]:
                    continue
                for down, across in _NEIGHBOURS:
                    i, j = row + down, column + across
                    if (
                        0 <= i < n_source
                        and 0 <= j < n_target
                        and (j_of[i] == j or i_of[j] == i)
                        and not (source_linked[i] and target_linked[j])
                    ):
                        kept[i, j] = source_linked[i] = target_linked[j] = growing = True

    for j in range(n_target):
        i = i_of[j]
        if i >= 0 and not (source_linked[i] or target_linked[j]):
            kept[i, j] = source_linked[i] = target_linked[j] = True
    for i in range(n_source):
        j = j_of[i]
        if j >= 0 and not (source_linked[i] or target_linked[j]):
            kept[i, j] = source_linked[i] = target_linked[j] = True
