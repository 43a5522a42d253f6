"""The seam between sound and search, and the Gaussian model behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from acoustic.context import Triphones, context_transducer, expand
from acoustic.densities import score_blocks
from acoustic.features import FRAME_SHIFT, N_FEATURES
from acoustic.gaussians import Mixtures
from acoustic.lexicon import PLACES, Lexicon
from acoustic.normalisation import Normalisation
from acoustic.tree import ANY, Tree
from fst.arrays import Floats, Ragged, offsets
from fst.transducer import Transducer


class Scorer(Protocol):
    """Turns sound into a cost for every unit at every frame."""

    @property
    def n_units(self) -> int: ...

    @property
    def frame_shift(self) -> float:
        """Seconds from one row of costs to the next."""

    @property
    def streams(self) -> bool:
        """Whether it gives rows before the utterance has ended."""

    def costs(self, features: Floats) -> Iterator[Floats]:
        """Yield the frames × units matrix of costs, a block of frames at a time."""

    def expand(self, network: Transducer, lexicon: Lexicon, *, merge: bool) -> Transducer:
        """Return H ∘ C ∘ `network` in this scorer's topology, with word and pause marks."""


@dataclass(frozen=True)
class GaussianScorer:
    """Three-state HMMs whose states a tree ties to mixtures of Gaussians."""

    sample_rate: int
    tree: Tree
    mixtures: Mixtures
    normalisation: Normalisation = field(default_factory=Normalisation)

    frame_shift = FRAME_SHIFT

    @property
    def streams(self) -> bool:
        return self.normalisation.usual is not None

    @property
    def n_units(self) -> int:
        return len(self.mixtures.first) - 1

    @cached_property
    def coefficients(self) -> Floats:
        return self.mixtures.gaussians.coefficients()

    def costs(self, features: Floats) -> Iterator[Floats]:
        return score_blocks(self.mixtures.first, self.coefficients, features)

    def expand(self, network: Transducer, lexicon: Lexicon, *, merge: bool) -> Transducer:
        context, triphones = context_transducer(lexicon)
        # Words beside a category take every form. The last slot is seldom used, and is as silence.
        n_sounds, last = lexicon.n_sounds, len(lexicon.phones) - 1
        left, right = (
            np.where(side < n_sounds, side, ANY * (side < last)) for side in triphones[::2]
        )
        slots = triphones.centre // PLACES - n_sounds
        number, units = self.tree.forms(
            Triphones(left, triphones.centre * (slots < 0), right), n_sounds
        )
        context = context.with_inputs(
            Ragged(offsets(np.bincount(number)), np.arange(len(number), dtype=np.int32))
        )
        return expand(network, context, units, triphones.marks[number], slots[number], merge=merge)

    def is_sound(self, n_phones: int) -> bool:
        return (
            self.tree.is_sound(n_phones)
            and self.mixtures.is_sound(self.tree.n_units, N_FEATURES)
            and self.normalisation.is_sound()
        )
