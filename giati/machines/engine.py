"""A machine ready for use: its beams, and the steps from source words to ranked translations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fst.arrays import Doubles, Floats, Ints, Ragged
from fst.lattice import Lattice, Paths
from fst.search import Beams
from giati.machines.alternatives import Alternatives, copied_places, told_apart
from giati.machines.machine import CLASSIC, Machine
from giati.machines.phrases import COPY, UNKNOWN
from giati.machines.replay import Derivations, replay
from giati.machines.search import edges_read, search_words
from giati.neural.rescorer import Rescorer

# The features of a lattice's edges, with their weights before tuning. A machine finds common and
# unknown words cheap, which says nothing about what was said; the last two take that back.
INPUT_FEATURES = {
    "input lattice": 2.0,
    "input words": -2.5,
    "input rarity": -0.5,
    "input unknown": 5.0,
}
RESCORED = 50  # translations
_RESCORED_ACTIVE = 16  # a narrower search does not have so many
_LONGESTRESCORED = 400  # words; the network has seen no more, and its time is quadratic in them
_LONG_INPUT = 200  # nodes; beyond this, paths are too dear to try many for a few translations


class Translations(NamedTuple):
    """Distinct translations of one input, best first."""

    lattice: Lattice
    derivations: Derivations
    edges: Ragged  # the edges of the input that each reads
    features: Doubles  # the machine's, then INPUT_FEATURES, then any rescorer's
    cost: Doubles

    def take(self, paths: np.ndarray) -> "Translations":
        parts = self.derivations.take(paths), self.edges.take(paths)
        return Translations(self.lattice, *parts, self.features[paths], self.cost[paths])


@dataclass(frozen=True)
class Rescoring:
    network: Rescorer
    weights: Doubles  # of all features


@dataclass(frozen=True)
class Engine:
    machine: Machine
    feature_names: list[str]  # of the machine's weights
    rarity: Floats  # of each source word: the negative logarithm of its count, less the mean
    beam: float
    max_active: int
    input_weights: Doubles  # of INPUT_FEATURES, which only a lattice makes differ between paths
    rescoring: Rescoring | None = None

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each of a translation's features."""
        names = [*self.feature_names, *INPUT_FEATURES]
        if self.rescoring:
            names += self.rescoring.network.feature_names
            return dict(zip(names, self.rescoring.weights.tolist(), strict=True))
        weights = [*self.machine.weights.tolist(), *self.input_weights.tolist()]
        return dict(zip(names, weights, strict=True))

    @cached_property
    def known(self) -> Ints:
        return self.machine.trie.known(len(self.rarity))

    def suited_to(self, words: Lattice) -> "Engine":
        """Return the engine, but without its rescoring if the input is too long for that."""
        if self.rescoring and len(words.best_paths().times) > _LONGESTRESCORED:
            return replace(self, rescoring=None)
        return self

    def beams(self, n: int) -> Beams:
        """Return the usual beams for finding `n` translations."""
        if n == 1 and not self.rescoring:
            return Beams(self.beam, self.max_active)
        return Beams(self.beam, max(self.max_active, _RESCORED_ACTIVE, n // 4), self.beam)

    def translate(self, words: Lattice, n: int, beams: Beams) -> Translations:
        """Translate a lattice whose label `w + 1` is source word `w`, in up to `n` ways.

        Labels past the vocabulary stand for different unknown words.
        """
        found = self._search(words, max(n, RESCORED) if self.rescoring else n, beams)
        if not self.rescoring:
            return found
        features = np.hstack([found.features, self._neural_costs(words, found)])
        found = found._replace(features=features, cost=features @ self.rescoring.weights)
        return found.take(np.argsort(found.cost, kind="stable")[:n])

    def written(self, found: Translations, target: int) -> tuple[Ragged, Ints]:
        """Return each translation's words, and the input edge that each COPY among them copies."""
        words, places = found.derivations.written(self.machine, target)
        copied = copied_places(self.machine.phrases.source.take(found.derivations.phrases.values))
        return words, found.edges.values[copied[places[words.values == COPY]]]

    def spelt(self, words: Lattice, found: Translations, target: int) -> Ragged:
        """Return each translation's words, in which copies of different words differ."""
        written, edges = self.written(found, target)
        return told_apart(written, words.edges["label"][edges])

    def _as_known(self, labels: Ints) -> Ints:
        return self.known[np.where(labels > len(self.rarity), UNKNOWN, labels - 1)]

    def _search(self, words: Lattice, n: int, beams: Beams) -> Translations:
        machine, edges, known = (
            self.machine,
            words.edges.copy(),
            self._as_known(words.edges["label"]),
        )
        edge_features = np.zeros((len(edges), len(INPUT_FEATURES)))
        edge_features[:, 0] = edges["cost"]
        if len(edges) >= len(words.first) - 1:  # a single path leaves nothing to choose
            edge_features[:, 1:] = np.column_stack(
                [known >= 0, self.rarity[known], known == UNKNOWN]
            )
        edges["label"], edges["cost"] = known + 1, edge_features @ self.input_weights
        lattice, matches = search_words(machine, Lattice(words.first, edges), beams)

        def followed(paths: Paths) -> Translations:
            derivations = replay(machine, paths.labels)
            lengths = machine.phrases.source.row_lengths(derivations.phrases.values)
            read = edges_read(matches, paths.times, lengths)
            read = Ragged(read.first[derivations.phrases.first], read.values)
            features = np.hstack([derivations.features, read.sums(edge_features[read.values])])
            return Translations(lattice, derivations, read, features, paths.cost)

        if n == 1 or not len(edges):
            return followed(lattice.best_paths())
        alternatives = Alternatives(machine.phrases, lattice, matches, words)
        if machine.kind == CLASSIC:
            return followed(alternatives.best(n))
        # Different placements can give the same order, so more paths are needed than translations.
        wanted, most = 2 * n, 8 * max(n, RESCORED * (len(words.first) <= _LONG_INPUT))
        while True:
            found = followed(alternatives.best(wanted))
            firsts = np.unique(self.spelt(words, found, 0).hashes(), return_index=True)[1]
            if len(firsts) >= n or len(found.cost) < wanted or wanted >= most:
                return found.take(np.sort(firsts)[:n])
            wanted *= 4

    def _neural_costs(self, words: Lattice, found: Translations) -> Doubles:
        assert self.rescoring is not None
        network, (written, _) = self.rescoring.network, found.derivations.written(self.machine, 0)
        read = self._as_known(words.edges["label"][found.edges.values])
        sources = Ragged(found.edges.first, read)
        costs, keys = np.zeros((sources.n_rows, len(network.feature_names))), sources.hashes()
        for key in np.unique(keys):
            paths = np.flatnonzero(keys == key)
            costs[paths] = network.costs(sources.row(paths[0]), written.take(paths))
        return costs

    def is_sound(self, n_source_words: int, n_target_words: list[int]) -> bool:
        rescoring, n_features = self.rescoring, len(self.machine.weights) + len(INPUT_FEATURES)
        return bool(
            self.machine.is_sound(n_source_words, n_target_words)
            and len(self.feature_names) == len(self.machine.weights)
            and self.rarity.shape == (n_source_words,)
            and np.isfinite(self.rarity).all()
            and self.beam > 0
            and self.max_active > 0
            and self.input_weights.shape == (len(INPUT_FEATURES),)
            and np.isfinite(self.input_weights).all()
            and (
                rescoring is None
                or (
                    rescoring.network.is_sound(n_source_words, n_target_words[0])
                    and np.isfinite(rescoring.weights).all()
                    and rescoring.weights.shape
                    == (n_features + len(rescoring.network.feature_names),)
                )
            )
        )
