"""Compare our word aligner with eflomal on the Hansards gold links of Och and Ney (2000).

    python experiments/alignment.py HANSARDS_FOLDER 20000

`eflomal-align` (pip install eflomal) must be on PATH. Both aligners run on one core, on whole
words and then with four-letter stems. eflomal keeps its defaults, and its two directions are merged
in both usual ways. Our settings were chosen on the first 100 gold pairs; the rest are scored.
"""

import argparse
import os
import re
import shutil
import subprocess
import time
import unicodedata
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fst.arrays import Ints, Ragged
from fst.files import read_lines, write_lines
from fst.workers import Workers
from giati.alignment.aligner import STEM_LENGTH, align, prefix_stems
from giati.alignment.links import Links
from giati.alignment.pharaoh import read_pharaoh

Sentences = list[list[str]]
Alignment = set[tuple[int, int]]  # English position, French position
Outcome = tuple[dict[str, list[Alignment]], float]  # gold pairs' links by name; CPU seconds

N_GOLD = 447
SCORED = range(100, N_GOLD)
# The gold French spells out elisions and contractions, so the training text has to as well.
SPELT_OUT = {
    **{f"{stem}'": f"{stem}e" for stem in ("c", "d", "j", "l", "m", "n", "s", "t")},
    **{f"{stem}'": f"{stem}e" for stem in ("qu", "jusqu", "lorsqu", "puisqu")},
    **{"au": "a le", "aux": "a les", "du": "de le"},
}


def plain(line: str) -> str:
    """Lower the case and strip the accents, which only the gold text has."""
    letters = unicodedata.normalize("NFD", line.lower())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def tokenise(line: str, language: str) -> list[str]:
    if language == "en":
        return re.findall(r"'s\b|\w+|\S", plain(line))
    words = re.findall(r"\w+'?|\S", plain(line))
    return " ".join(SPELT_OUT.get(word, word) for word in words).split()


def read_side(folder: Path, language: str, n_pairs: int) -> Sentences:
    """Return the gold sentences, followed by `n_pairs` training sentences."""
    gold = [plain(line).split() for line in read_lines(folder / f"gold.{language}")]
    training = read_lines(folder / f"train.{language}")[:n_pairs]
    return gold + [tokenise(line, language) for line in training]


def numbered(sentences: Sentences) -> tuple[Ragged, Ints]:
    """Return the sentences as word ids, and the stem of each id."""
    ids: dict[str, int] = {}
    rows = Ragged.of([ids.setdefault(word, len(ids)) for word in words] for words in sentences)
    return rows, prefix_stems(ids)


def error_rate(alignments: list[Alignment], folder: Path, pairs: range = SCORED) -> float:
    """Return the alignment error rate, in per cent."""
    gold = read_lines(folder / "gold.align")
    right = total = 0
    for pair in pairs:
        marks = re.findall(r"(\d+)([-p])(\d+)", gold[pair])
        possible = {(int(i) - 1, int(j) - 1) for i, _, j in marks}
        sure = {(int(i) - 1, int(j) - 1) for i, kind, j in marks if kind == "-"}
        right += len(alignments[pair] & sure) + len(alignments[pair] & possible)
        total += len(alignments[pair]) + len(sure)
    return 100 * (1 - right / total)


def grow_diag_final_and(forward: Alignment, backward: Alignment) -> Alignment:
    """Grow the intersection towards the union, as Moses does (Koehn et al. 2005)."""
    kept, others = forward & backward, sorted(forward ^ backward)

    def free_words(i: int, j: int) -> int:
        return all(i != k for k, _ in kept) + all(j != k for _, k in kept)

    size = -1
    while size < len(kept):
        size = len(kept)
        for i, j in others:
            if free_words(i, j) and kept & set(product((i - 1, i, i + 1), (j - 1, j, j + 1))):
                kept.add((i, j))
    for i, j in others:
        if free_words(i, j) == 2:
            kept.add((i, j))
    return kept


def run_ours(english: Sentences, french: Sentences, stems: bool, seed: int) -> Outcome:
    (source, source_stems), (target, target_stems) = numbered(english), numbered(french)
    one_word = Ragged.of([[0]])
    align(one_word, one_word, seed=seed, workers=Workers())  # compiles or loads the kernels
    started = time.process_time()
    links = align(
        source,
        target,
        seed=seed,
        workers=Workers(),
        source_stems=source_stems if stems else None,
        target_stems=target_stems if stems else None,
    )
    seconds = time.process_time() - started
    return {"giati": gold_part(links)}, seconds


def run_eflomal(english: Sentences, french: Sentences, stems: bool) -> Outcome:
    with TemporaryDirectory() as folder:
        files = {option: Path(folder, option) for option in "stfr"}
        write_lines(files["s"], map(" ".join, english))
        write_lines(files["t"], map(" ".join, french))
        command = ["eflomal-align"]
        for option, path in files.items():
            command += [f"-{option}", str(path)]
        if stems:
            command += ["--source-prefix", str(STEM_LENGTH), "--target-prefix", str(STEM_LENGTH)]
        started = children_seconds()
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        seconds = children_seconds() - started
        lengths = list(map(len, english)), list(map(len, french))
        forward, backward = (gold_part(read_pharaoh(files[option], *lengths)) for option in "fr")
    return {
        "eflomal, grow-diag-final-and": list(map(grow_diag_final_and, forward, backward)),
        "eflomal, intersection": list(map(set.intersection, forward, backward)),
    }, seconds


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def gold_part(links: Links) -> list[Alignment]:
    return [set(row) for row in links.take(np.arange(N_GOLD)).rows()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hansards", type=Path, help="holds train.{en,fr} and gold.{en,fr,align}")
    parser.add_argument("pairs", type=int, help="how many training pairs join the gold ones")
    parser.add_argument("--seed", type=int, default=0, help="ours; eflomal takes none")
    arguments = parser.parse_args()
    if not shutil.which("eflomal-align"):
        parser.error("eflomal-align is not on PATH; pip install eflomal")
    folder = arguments.hansards
    english, french = (read_side(folder, side, arguments.pairs) for side in ("en", "fr"))
    print(f"{len(english)} pairs; gold pairs {SCORED.start + 1} to {SCORED.stop} are scored")
    print(f"{'aligner':30}{'stems':6}{'AER':>6}{'links':>7}{'CPU s':>7}")
    for stems in False, True:
        ours = run_ours(english, french, stems, arguments.seed)
        for results, seconds in ours, run_eflomal(english, french, stems):
            for name, alignments in results.items():
                error = error_rate(alignments, folder)
                n_links = sum(len(alignments[pair]) for pair in SCORED)
                print(f"{name:30}{'yes' if stems else 'no':6}{error:6.2f}{n_links:7}{seconds:7.1f}")


if __name__ == "__main__":
    main()
