"""Cut a long recording at its pauses."""

import numpy as np

from acoustic.features import DECIBEL, FRAME_SHIFT, is_loud
from fst.arrays import Floats

LONGEST_PIECE = round(30 / FRAME_SHIFT)  # frames
_PAUSE, _MARGIN, _SHORTEST_SOUND = 50, 25, 8
_WINDOW = 1000


def pieces(cepstra: Floats) -> list[slice]:
    """Return the stretches of frames to decode one by one. A short recording stays whole."""
    if len(cepstra) <= LONGEST_PIECE:
        return [slice(0, len(cepstra))]
    # Each stretch has its own threshold, since levels drift; a stretch of even level is a pause.
    windows = np.array_split(cepstra, len(cepstra) // _WINDOW)
    sounding = [is_loud(part) & (np.ptp(part[:, 0]) > 15 * DECIBEL) for part in windows]
    loud = np.flatnonzero(np.concatenate(sounding))
    return [
        piece
        for run in np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE) + 1)
        if len(run) >= _SHORTEST_SOUND
        for piece in _cut(cepstra[:, 0], max(0, run[0] - _MARGIN), run[-1] + _MARGIN)
    ]


def _cut(level: Floats, start: int, end: int) -> list[slice]:
    """Cut speech that has no clear pause at its quietest moments."""
    cuts, end = [start], min(end, len(level))
    while end - cuts[-1] > LONGEST_PIECE:
        earliest = cuts[-1] + LONGEST_PIECE // 3
        smoothed = np.convolve(
            level[earliest : earliest + LONGEST_PIECE // 2], np.ones(20), "valid"
        )
        cuts.append(earliest + int(smoothed.argmin()) + 10)
    return [slice(*pair) for pair in zip(cuts, [*cuts[1:], end], strict=True)]
