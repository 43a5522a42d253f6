import kaldi_native_fbank
import numpy as np
import pytest

from acoustic.features import cepstra, normalised_features
from acoustic.pauses import LONGEST_PIECE, pieces


def noise(n_samples, level=0.1):
    return level * np.random.default_rng(0).standard_normal(n_samples, np.float32)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_cepstra_are_kaldis(rate):
    samples, options = noise(3 * rate) + np.float32(0.05), kaldi_native_fbank.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither, options.use_energy = rate, 0, False
    options.mel_opts.num_bins = 23
    kaldi = kaldi_native_fbank.OnlineMfcc(options)
    kaldi.accept_waveform(rate, (32768 * samples).tolist())
    kaldi.input_finished()
    expected = [kaldi.get_frame(frame) for frame in range(kaldi.num_frames_ready)]
    np.testing.assert_allclose(cepstra([samples], rate, dither=False), expected, atol=0.01)


def test_cepstra_do_not_depend_on_how_the_samples_are_cut():
    samples = noise(100_000)
    cut = np.split(samples, [1, 399, 400, 50_000])
    assert np.array_equal(cepstra(cut, 16000), cepstra([samples], 16000))


def test_features_do_not_depend_on_the_volume():
    loud, quiet = (cepstra([noise(8000, level)], 8000, dither=False) for level in (0.2, 0.01))
    np.testing.assert_allclose(normalised_features(loud), normalised_features(quiet), atol=0.01)


def test_derivatives_are_those_of_a_parabola():
    time = np.arange(20, dtype=np.float32)
    features = normalised_features(np.tile(time[:, None] ** 2, 13))[4:-4]
    np.testing.assert_allclose(features[:, 13], 2 * time[4:-4], atol=1e-3)
    np.testing.assert_allclose(features[:, 26], 2, atol=1e-3)


def test_a_long_recording_is_cut_in_its_pauses():
    levels = np.tile(np.repeat([40, 100, 40], [100, 300, 100]), 10)
    found = pieces(np.tile(levels[:, None], 13).astype(np.float32))
    assert len(found) == 10
    for start, piece in zip(range(0, 5000, 500), found, strict=True):
        assert start <= piece.start < start + 100 and start + 400 < piece.stop <= start + 500


def test_sound_without_a_pause_is_cut_all_the_same_and_none_is_lost():
    rows = np.random.default_rng(0).uniform(40, 100, (10_000, 13)).astype(np.float32)
    found = pieces(rows)
    assert max(piece.stop - piece.start for piece in found) <= LONGEST_PIECE
    assert np.array_equal(np.concatenate([rows[piece] for piece in found]), rows)
