"""Mel-frequency cepstra as Kaldi computes them, their normalisation, and their derivatives."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fst.arrays import Doubles, Floats

FRAME_SHIFT, FRAME_LENGTH = 0.010, 0.025  # seconds
N_BANDS, N_CEPSTRA = 23, 13
N_FEATURES = 3 * N_CEPSTRA
_PRE_EMPHASIS, _LIFTER, _LOWEST_FREQUENCY = 0.97, 22, 20
DECIBEL = np.log(10) / 10 * np.sqrt(N_BANDS)  # in the units of cepstrum 0
_SPEAKER_FRAMES = 300
_BLOCK = 256  # frames: small enough to stay in the processor's cache


def cepstra(blocks: Iterable[Floats], rate: int, dither: bool = True) -> Floats:
    """Return a row of cepstra for each whole frame of samples in ±1, however they are cut."""
    shift, length = round(FRAME_SHIFT * rate), round(FRAME_LENGTH * rate)
    span = (_BLOCK - 1) * shift + length
    waiting, rows = np.empty(0, np.float32), [np.empty((0, N_CEPSTRA), np.float32)]
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        while len(waiting) >= span:
            rows.append(_cepstra_of_block(waiting[:span], rate, dither))
            waiting = waiting[_BLOCK * shift :]
    if len(waiting) >= length:
        rows.append(_cepstra_of_block(waiting, rate, dither))
    return np.concatenate(rows)


def _cepstra_of_block(samples: Floats, rate: int, dither: bool) -> Floats:
    window, bands, cosines, noise = _tables(rate)
    shift, length = round(FRAME_SHIFT * rate), len(window)
    samples = samples * np.float32(32768)
    if dither:  # digital silence would otherwise have no variance
        samples += noise[: len(samples)]
    # The window is 0 at its first sample, so all frames can share one pre-emphasised signal.
    emphasised = samples.copy()
    emphasised[1:] -= np.float32(_PRE_EMPHASIS) * samples[:-1]
    offset = sliding_window_view(samples, length)[::shift].mean(axis=1, keepdims=True)
    frames = sliding_window_view(emphasised, length)[::shift] - (1 - _PRE_EMPHASIS) * offset
    frames *= window
    spectrum = np.fft.rfft(frames, len(bands) - 2).view(np.float32)
    energies = np.square(spectrum, out=spectrum) @ bands
    return np.log(np.maximum(energies, np.finfo(np.float32).eps)) @ cosines


@cache
def _tables(rate: int) -> tuple[Floats, ...]:
    """Return the window, the mel bands over real and imaginary parts, the DCT, and the dither."""
    length = round(FRAME_LENGTH * rate)
    frequencies = np.fft.rfftfreq(1 << (length - 1).bit_length(), 1 / rate)
    edges, step = np.linspace(_mel(_LOWEST_FREQUENCY), _mel(rate / 2), N_BANDS + 2, retstep=True)
    bands = np.maximum(0, 1 - np.abs(_mel(frequencies)[:, None] - edges[1:-1]) / step)
    orders = np.arange(N_CEPSTRA)
    cosines = np.cos(np.pi / N_BANDS * np.outer(np.arange(N_BANDS) + 0.5, orders))
    cosines *= np.sqrt(np.where(orders, 2, 1) / N_BANDS)
    cosines *= 1 + _LIFTER / 2 * np.sin(np.pi * orders / _LIFTER)
    noise = np.random.default_rng(0).standard_normal(_BLOCK * length)
    tables = np.hanning(length) ** 0.85, np.repeat(bands, 2, axis=0), cosines, noise
    return tuple(table.astype(np.float32) for table in tables)


def _mel(frequency: float | np.ndarray) -> Doubles:
    return np.asarray(1127 * np.log1p(frequency / 700))


def is_loud(cepstra: Floats) -> np.ndarray:
    """Say of each frame whether it is nearer in level to the loud frames than to the quiet."""
    if len(cepstra) == 0:
        return np.zeros(0, bool)
    level = cepstra[:, 0]
    quiet, loud = np.sort(level)[[len(level) // 20, -1 - len(level) // 20]]
    quiet = max(quiet, loud - 50 * DECIBEL)  # digital silence is no guide to the noise
    return level >= min(loud, quiet + 0.4 * (loud - quiet))


def voice_totals(cepstra: Floats) -> Doubles:
    """Sum the loud frames, with their count last. Totals of one speaker can be added up."""
    loud = cepstra[is_loud(cepstra)]
    return np.append(loud.sum(axis=0, dtype=np.float64), len(loud))


def normalised_features(cepstra: Floats, speaker: Doubles | None = None) -> Floats:
    """Subtract the mean of the loud frames, and append first and second derivatives.

    A short utterance has an unsteady mean, so it is drawn towards the `speaker`'s totals.
    """
    if len(cepstra) == 0:
        return np.empty((0, N_FEATURES), np.float32)
    totals = voice_totals(cepstra)
    if speaker is not None:
        totals += speaker * min(1, _SPEAKER_FRAMES / speaker[-1])
    centred = cepstra - (totals[:-1] / totals[-1]).astype(np.float32)
    slopes = _slopes(centred[np.arange(-4, len(centred) + 4).clip(0, len(centred) - 1)])
    return np.hstack([centred, slopes[2:-2], _slopes(slopes)])


def _slopes(rows: Floats) -> Floats:
    """Regress over five frames, which loses two at each end."""
    return (rows[3:-1] - rows[1:-3] + 2 * (rows[4:] - rows[:-4])) / 10
