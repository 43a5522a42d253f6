"""Infer a standard machine: phrases, the events inside them, and five n-grams."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fst.arrays import Doubles, Floats, Ints, Ragged, singles, stack
from fst.ngram import Ngram
from fst.smoothing import estimate
from fst.workers import Workers
from giati.alignment.links import Links
from giati.inference import extraction
from giati.inference.events import NOBODY, events_of, minimal_symbols, sentence_spans, with_placements
from giati.inference.extraction import extract_phrases
from giati.inference.word_links import Aligned, LexicalTable
from giati.machines import standard
from giati.machines.machine import STANDARD, Machine
from giati.machines.phrases import COPY, UNKNOWN, Trie
from giati.machines.placements import CODE_BITS, N_TOKENS
from giati.machines.replay import replay
from giati.machines.standard import HEADER, N_FEATURES, N_SEGMENTS, GUESS, Placer, Standard, Writer, start_state
from giati.settings import TrainSettings

K = lambda name, default: float(os.environ.get(name, default))  # noqa

_CONTEXTUAL_WEIGHTS = 0.17, 0.11, 0.12, 0.42, 0.18, 0.1, 0.1, 0.25, 0.35, 0.1, 0.15, -0.4, 0.0, 0.0
DEFAULT_WEIGHTS = dict(zip(standard.FEATURES, _CONTEXTUAL_WEIGHTS, strict=True)) | extraction.FEATURES


class Orders(NamedTuple):
    joint: int
    placement: int
    class_placement: int
    target: int
    target_class: int


class Classes(NamedTuple):
    source: Ints
    target: Ints


@dataclass(frozen=True)
class Unweighted:
    """All of a standard machine that its weights do not change."""

    base: Machine

    def machine(self, weights: Doubles, most_segments: int) -> Machine:
        base, own = self.base, weights.astype(np.float32)
        cost = base.features @ own[N_FEATURES:]
        trust = np.float32(K("AL", 0.55))
        estimate = cost + trust * (self._out_of_context @ own[:N_FEATURES])
        target = np.float32(K("AT", 0.6)) * (self._out_of_context[:, 3:5] @ own[3:5])
        return base._replace(
            trie=base.trie.ordered(estimate),
            weights=own,
            cost=cost,
            estimate=estimate,
            start=start_state(base.joint, base.standard, most_segments),
            standard=base.standard._replace(target_estimate=target),
        )

    @cached_property
    def _out_of_context(self) -> Floats:
        """Each phrase's contextual features when it carries on from a history that is unknown."""
        nowhere = self.base.start.copy()
        nowhere[:N_SEGMENTS] = nowhere[HEADER : HEADER + GUESS] = 0
        each = singles(1 + np.arange(self.base.phrases.n_phrases))
        features = replay(self.base._replace(start=nowhere), each, whole=False).features
        features[:, 5:] = 0
        return features[:, :N_FEATURES].astype(np.float32)


def infer_standard(
    pairs: Aligned,
    more_target: Ragged,
    classes: Classes,
    orders: Orders,
    settings: TrainSettings,
    workers: Workers,
) -> Unweighted:
    # One pair of unknown words makes sure that a phrase exists to pass them through.
    pairs = Aligned(
        stack([pairs.source, Ragged.of([[UNKNOWN]])]),
        stack([pairs.target, Ragged.of([[COPY]])]),
        Links(
            np.append(pairs.links.first, pairs.links.first[-1] + 1),
            *(np.pad(ends, (0, 1)) for ends in pairs.links[1:]),
        ),
    )
    strength, *word_costs = LexicalTable(pairs).token_costs(pairs)
    symbols = minimal_symbols(pairs, strength)
    table = extract_phrases(pairs, symbols, word_costs)
    sentences = events_of(symbols, sentence_spans(pairs)[:-1])
    n_symbols, target = len(symbols.source_word), stack([pairs.target.take(np.arange(pairs.target.n_rows - 1)), more_target])

    source_class = np.append(classes.source, classes.source.max() + 1)[symbols.source_word]
    target_class = np.append(classes.target, classes.target.max() + 1)[symbols.target_word]
    detail = target_class if K("TC", 0) else symbols.target_word == NOBODY
    symbol_class = np.unique(source_class * 1024 + detail, return_inverse=True)[1].astype(np.int32)
    corpora = [
        (sentences._replace(values=sentences.values >> CODE_BITS), n_symbols),
        (with_placements(sentences, N_TOKENS + np.arange(n_symbols)), N_TOKENS + n_symbols),
        (with_placements(sentences, N_TOKENS + symbol_class), N_TOKENS + symbol_class.max() + 1),
        (target, len(classes.target)),
        (target._replace(values=classes.target[target.values]), classes.target.max() + 1),
    ]

    def estimated(number: int) -> Ngram:
        return estimate(*corpora[number], orders[number], settings.smoothing, settings.prune)

    joint, *ngrams = workers.map(estimated, range(len(corpora)), "Estimating n-grams")
    zeros = np.zeros(table.phrases.n_phrases, np.float32)
    parts = Placer(*ngrams[:2], symbol_class), Writer(*ngrams[2:], classes.target)
    own = Standard(events_of(symbols, table.spans), table.orientation, zeros, *parts)
    weights = np.array(list(DEFAULT_WEIGHTS.values()), np.float32)
    trie, start = Trie.of(table.phrases.source), start_state(joint, own, 1)
    return Unweighted(
        Machine(STANDARD, table.phrases, trie, table.features, weights, zeros, zeros, joint, start, own)
    )
