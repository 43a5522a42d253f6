"""Mel-frequency cepstra, as Kaldi computes them."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fst.arrays import Doubles, Floats

FRAME_SHIFT, FRAME_LENGTH = 0.010, 0.025  # seconds
N_BANDS, N_CEPSTRA = 23, 13
N_FEATURES = 3 * N_CEPSTRA
NO_CEPSTRA = np.empty((0, N_CEPSTRA), np.float32)
_PRE_EMPHASIS, _LIFTER, _LOWEST_FREQUENCY = 0.97, 22, 20
DECIBEL = np.log(10) / 10 * np.sqrt(N_BANDS)  # in the units of cepstrum 0
STEP = 32  # frames; live sound moves through every stage by so many at a time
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
    window, bands, cosines, _ = _tables(rate)
    shift, length = round(FRAME_SHIFT * rate), len(window)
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
