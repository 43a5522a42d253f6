"""The sentences that settings are chosen on, and how outputs for them are judged."""

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Doubles, Ragged, owners
from giati.inference.bitext import Bitext
from giati.inference.matches import bleu_statistics
from giati.machines.phrases import COPY, Phrases

FEWEST_TO_TUNE = 20
_SHARE, _ENOUGH = 0.1, 500


def hold_out(source: Ragged, eligible: NDArray, given: NDArray, most: int, seed: int) -> NDArray:
    """Choose rows to tune on, from `eligible`, to go with the `given` development rows.

    They are distinct sentences, and the same whatever the order of the corpus. Sentences that
    occur once come first: new input resembles them, and they take least from training.
    """
    hashes = source.hashes()[eligible]
    _, examples, counts = np.unique(hashes, return_index=True, return_counts=True)
    wanted = min(int(_SHARE * len(examples)), min(most, _ENOUGH) if len(given) else most)
    order = np.lexsort((np.random.default_rng(seed).random(len(counts)), counts > 1))
    return np.sort(eligible[examples[order[: max(0, wanted - len(given))]]])


def same_source(source: Ragged, rows: NDArray, others: NDArray) -> NDArray[np.bool_]:
    """Say of each of `rows` whether its source sentence is that of one of the `others`."""
    hashes = source.hashes()
    return np.isin(hashes[rows], hashes[others])


def judge_heard(bitext: Bitext, row: int, phrases: Phrases, paths: Ragged) -> Doubles:
    """Return what tuning needs to know of the paths, as rows of phrases, heard for `row`."""
    from rapidfuzz.distance import Levenshtein

    used, truth = phrases.take(paths.values), bitext.source.row(row).tolist()
    columns = []
    for number, references in enumerate(bitext.targets):
        written = used.target(number)
        read = used.source.values[used.source.first[owners(written.first)]]
        output = np.where(written.values == COPY, bitext.copies[number][read], written.values)
        outputs = Ragged(written.first[paths.first], output)
        columns.append(bleu_statistics(outputs, references.row(row)))
    transcripts = Ragged(used.source.first[paths.first], used.source.values).rows()
    return np.column_stack([*columns, [Levenshtein.distance(said, truth) for said in transcripts]])
