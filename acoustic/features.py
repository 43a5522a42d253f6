"""Mel-frequency cepstra, as Kaldi computes them."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from fst.arrays import Doubles, Floats, Ints
from fst.kernels import float32, kernel

FRAME_SHIFT, FRAME_LENGTH = 0.010, 0.025  # seconds
N_BANDS, N_CEPSTRA = 23, 13
N_FEATURES = 3 * N_CEPSTRA
NO_CEPSTRA = np.empty((0, N_CEPSTRA), np.float32)
_PRE_EMPHASIS, _LIFTER, _LOWEST_FREQUENCY = 0.97, 22, 20
DECIBEL = np.log(10) / 10 * np.sqrt(N_BANDS)  # in the units of cepstrum 0
STEP = 32  # frames; live sound moves through every stage by so many at a time
_LEAST_ENERGY = np.finfo(np.float32).eps
_BLOCK = 256  # frames: small enough to stay in the processor's cache


def cepstra(blocks: Iterable[Floats], rate: int, dither: bool = True) -> Floats:
    """Return a row of cepstra for each whole frame of samples in ±1, however they are cut."""
    analyser = Analyser(rate, _BLOCK, dither)
    return np.concatenate([*map(analyser.feed, blocks), analyser.finish()])


class Analyser:
    """Turns samples into cepstra as they come, in blocks of `size` frames from the start."""

    def __init__(self, rate: int, size: int = STEP, dither: bool = True) -> None:
        self._rate, self._size, self._dither = rate, size, dither
        self._shift, self._length = round(FRAME_SHIFT * rate), round(FRAME_LENGTH * rate)
        self._waiting, self._n_frames = np.empty(0, np.float32), 0

    def feed(self, samples: Floats) -> Floats:
        self._waiting, rows = np.concatenate([self._waiting, samples]), [NO_CEPSTRA]
        span = (self._size - 1) * self._shift + self._length
        while len(self._waiting) >= span:
            rows.append(self._analyse(self._waiting[:span]))
        return np.concatenate(rows)

    def finish(self) -> Floats:
        return self._analyse(self._waiting) if len(self._waiting) >= self._length else NO_CEPSTRA

    def _analyse(self, samples: Floats) -> Floats:
        samples = samples * np.float32(32768)
        if self._dither:  # digital silence would otherwise have no variance
            noise = _tables(self._rate)[-1]
            samples += noise[self._n_frames % _BLOCK * self._shift :][: len(samples)]
        self._waiting = self._waiting[self._size * self._shift :]
        self._n_frames += self._size
        return _cepstra_of_block(samples, self._rate)


def _cepstra_of_block(samples: Floats, rate: int) -> Floats:
    """A frame's result depends on no other in the block, as it would in a product by BLAS."""
    window, bands, cosines, _ = _tables(rate)
    shift = round(FRAME_SHIFT * rate)
    frames = np.zeros((1 + (len(samples) - len(window)) // shift, 2 * (bands.shape[1] - 1)), "f")
    _cut_frames(samples, shift, window, frames)
    spectra, rows = np.fft.rfft(frames).view(np.float32), np.zeros((len(frames), N_CEPSTRA), "f")
    _warp(spectra, bands, _edges(rate), cosines, rows)
    return rows


@kernel(allocates=False, reorder=True)
def _cut_frames(samples: Floats, shift: int, window: Floats, frames: Floats) -> None:
    for number in range(len(frames)):
        own, frame, total = samples[number * shift :], frames[number], float32(0)
        for at in range(len(window)):
            total += own[at]
        offset = float32(1 - _PRE_EMPHASIS) * total / float32(len(window))
        for at in range(len(window) - 1):  # the window is 0 at its first sample
            frame[at + 1] = (own[at + 1] - float32(_PRE_EMPHASIS) * own[at] - offset) * window[
                at + 1
            ]


@kernel(allocates=False, reorder=True)
def _warp(spectra: Floats, bands: Floats, edges: Ints, cosines: Floats, rows: Floats) -> None:
    for number in range(len(rows)):
        for band in range(N_BANDS):
            low, high, energy = edges[band, 0], edges[band, 1], float32(0)
            parts, weights = spectra[number, 2 * low : 2 * high], bands[band, low:high]
            for at in range(len(weights)):
                energy += weights[at] * (parts[2 * at] ** 2 + parts[2 * at + 1] ** 2)
            level = np.log(max(energy, _LEAST_ENERGY))
            for order in range(N_CEPSTRA):
                rows[number, order] += level * cosines[band, order]


@cache
def _edges(rate: int) -> Ints:
    """Return the first frequency of each band, and the one after its last."""
    inside = _tables(rate)[1] > 0
    low = inside.argmax(axis=1)
    return np.column_stack([low, low + inside.sum(axis=1)]).astype(np.int32)


@cache
def _tables(rate: int) -> tuple[Floats, ...]:
    """Return the window, the mel bands, the DCT, and the dither."""
    length = round(FRAME_LENGTH * rate)
    frequencies = np.fft.rfftfreq(1 << (length - 1).bit_length(), 1 / rate)
    edges, step = np.linspace(_mel(_LOWEST_FREQUENCY), _mel(rate / 2), N_BANDS + 2, retstep=True)
    bands = np.maximum(0, 1 - np.abs(_mel(frequencies) - edges[1:-1, None]) / step)
    orders = np.arange(N_CEPSTRA)
    cosines = np.cos(np.pi / N_BANDS * np.outer(np.arange(N_BANDS) + 0.5, orders))
    cosines *= np.sqrt(np.where(orders, 2, 1) / N_BANDS)
    cosines *= 1 + _LIFTER / 2 * np.sin(np.pi * orders / _LIFTER)
    noise = np.random.default_rng(0).standard_normal(_BLOCK * length)
    tables = np.hanning(length) ** 0.85, bands, cosines, noise
    return tuple(table.astype(np.float32) for table in tables)


def _mel(frequency: float | np.ndarray) -> Doubles:
    return np.asarray(1127 * np.log1p(frequency / 700))
