"""The integrated network H ∘ C ∘ L ∘ T, and the search of sound through it."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from acoustic.context import PAUSE_STARTS
from acoustic.lexicon import Lexicon
from acoustic.scorer import GaussianScorer, Scorer
from fst.arrays import Floats
from fst.graph import Graph, compile_graph
from fst.lattice import Lattice, concatenate, one_path
from fst.openfst import optimise
from fst.search import Beams, Search
from giati.machines.machine import Machine, static_grammar
from giati.machines.phrases import UNKNOWN

SPEECH_BEAMS = Beams(beam=10, max_active=1500)


def build_network(machine: Machine, lexicon: Lexicon, scorer: Scorer, merge: bool = True) -> Graph:
    """Compose a network that reads frames and writes phrases, with marks where words start.

    Without `merge` it is quicker to build and slower to search.
    """
    source, grammar = machine.phrases.source, static_grammar(machine)
    is_sayable = np.append(True, source.values[source.first[:-1]] != UNKNOWN)
    spelt = optimise(lexicon.spell(grammar.keep(is_sayable[grammar.input]), source))
    phrase = (spelt.input - lexicon.end_label).clip(0)
    phones = spelt._replace(input=np.where(phrase, 0, spelt.input), output=phrase)
    return compile_graph(scorer.expand(phones, lexicon, merge=merge))


@dataclass(frozen=True)
class Listener:
    """All that a model needs to decode sound."""

    scorer: GaussianScorer
    lexicon: Lexicon
    letters: dict[str, Any]  # the letter-to-sound table, for words that the lexicon lacks
    network: Graph
    acoustic_weight: float

    def search(
        self, costs: Callable[[], Iterable[Floats]], n_frames: int, beams: Beams
    ) -> Lattice | None:
        """Return the lattice of one utterance, closed by a pause at its last frame."""
        if not hasattr(self._searches, "own"):
            self._searches.own = Search(self.network, self.scorer.n_units)
        lattice = self._searches.own.run(costs, beams, self.acoustic_weight)
        return lattice and concatenate([lattice, one_path([PAUSE_STARTS])], [0, n_frames])

    @cached_property
    def _searches(self) -> threading.local:
        return threading.local()

    def is_sound(self, n_words: int, n_phrases: int) -> bool:
        return (
            self.lexicon.is_sound(n_words)
            and self.scorer.is_sound(len(self.lexicon.phones))
            and self.network.is_sound(self.scorer.n_units, n_phrases, -PAUSE_STARTS)
            and self.acoustic_weight > 0
        )
