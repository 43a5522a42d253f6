"""Moses's usual phrase-based recipe, from tokenised text to a tuned system, with each stage timed.

It has eflomal's links joined by grow-diag-final-and, phrases of up to 7 words, lexicalised
reordering, a 5-gram KenLM, batch MIRA and cube pruning. Decoding is timed with tables that were
filtered for the test set off the clock, which favours Moses.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from kaldi_recipe import run

from fst.files import read_lines, read_text, write_lines

# Moses takes these characters for mark-up, so private-use ones stand in for them.
RESERVED, STAND_INS = "|[]<>", "".join(map(chr, range(0xE000, 0xE005)))

Row = tuple[str, ...]  # a source sentence and its references


@dataclass(frozen=True)
class Moses:
    root: Path  # holds bin/ and scripts/
    folder: Path
    distortion_limit: int

    def train(self, pairs: Sequence[Row], dev: Sequence[Row]) -> dict[str, float]:
        """Leave tuned.ini in an emptied `folder`, and return the CPU seconds of each stage."""
        shutil.rmtree(self.folder, ignore_errors=True)
        sources, targets = zip(*pairs, strict=True)
        dev_sources, *dev_references = zip(*dev, strict=True)
        self._write("train.f", sources)
        self._write("train.e", targets)
        self._write("dev.f", dev_sources)
        for number, references in enumerate(dev_references):
            self._write(f"dev.ref{number}", references)
        return {"align": self._align(pairs), "train": self._estimate(), "tune": self._tune()}

    def translate(self, sentences: Sequence[str]) -> tuple[list[str], float, float]:
        """Return the translations, and the CPU seconds of decoding and of loading, best of two."""
        self._write("test.f", sentences)
        run(self.folder, self._filter("tuned.ini", "test"))
        decoder = f"{self._path('bin/moses')} -f test-tables/moses.ini {self._flags}"
        loading = min(run(self.folder, f"{decoder} < /dev/null") for _ in range(2))
        seconds = min(run(self.folder, f"{decoder} < test.f > test.e") for _ in range(2))
        return self._read("test.e"), seconds - loading, loading

    def translate_unforeseen(self, sentences: Sequence[str], scratch: Path) -> list[str]:
        """Translate once, in `scratch`, with whole tables: none was filtered for this input."""
        there, configuration = replace(self, folder=scratch), quote(str(self.folder / "tuned.ini"))
        there._write("heard.f", sentences)
        decoder = f"{self._path('bin/moses')} -f {configuration} {self._flags}"
        run(scratch, f"{decoder} < heard.f > heard.e")
        return there._read("heard.e")

    @property
    def _flags(self) -> str:
        return (
            "-threads 1 -v 0 -search-algorithm 1 -cube-pruning-pop-limit 200 -s 200"
            f" -distortion-limit {self.distortion_limit}"
        )

    def _align(self, pairs: Sequence[Row]) -> float:
        seconds = run(self.folder, "eflomal-align -s train.f -t train.e -f links.fe -r links.ef")
        directions = (read_lines(self.folder / name) for name in ("links.fe", "links.ef"))
        write_lines(self.folder / "links.both", map(_symal_record, pairs, *directions))
        return seconds + run(
            self.folder,
            "mkdir model",
            f"{self._path('bin/symal')} -alignment=grow -diagonal=yes -final=yes -both=yes"
            " < links.both > model/aligned.grow-diag-final-and",
        )

    def _estimate(self) -> float:
        return run(
            self.folder,
            f"{self._path('bin/lmplz')} -o 5 --memory 300M --temp_prefix ./ < train.e > e.arpa",
            f"{self._path('bin/build_binary')} e.arpa e.kenlm",
            f"{self._path('scripts/training/train-model.perl')} -first-step 4 -root-dir $PWD"
            " -corpus $PWD/train -f f -e e -alignment grow-diag-final-and -max-phrase-length 7"
            " -reordering msd-bidirectional-fe -lm 0:5:$PWD/e.kenlm:8 -cores 1 -sort-parallel 1",
        )

    def _tune(self) -> float:
        seconds = run(
            self.folder,
            self._filter("model/moses.ini", "dev"),
            f"{self._path('scripts/training/mert-moses.pl')} $PWD/dev.f $PWD/dev.ref"
            f" {self._path('bin/moses')} $PWD/dev-tables/moses.ini --working-dir $PWD/tuning"
            f" --mertdir {self._path('bin')} --rootdir {self._path('scripts')}"
            " --batch-mira --maximum-iterations 8 --return-best-dev --predictable-seeds"
            f" --no-filter-phrase-table --decoder-flags {quote(self._flags)}",
        )
        # The tuned file names the tables that were filtered for the development set.
        features, heading, _ = read_text(self.folder / "model/moses.ini").partition("[weight]")
        weights = read_text(self.folder / "tuning/moses.ini").partition(heading)[2]
        write_lines(self.folder / "tuned.ini", [features + heading + weights])
        return seconds

    def _filter(self, configuration: str, part: str) -> str:
        script = self._path("scripts/training/filter-model-given-input.pl")
        return f"{script} {part}-tables {configuration} {part}.f"

    def _path(self, name: str) -> str:
        return quote(str(self.root / name))

    def _read(self, name: str) -> list[str]:
        restored = str.maketrans(STAND_INS, RESERVED)
        return [line.translate(restored).strip() for line in read_lines(self.folder / name)]

    def _write(self, name: str, lines: Sequence[str]) -> None:
        hidden = str.maketrans(RESERVED, STAND_INS)
        write_lines(self.folder / name, (line.translate(hidden) for line in lines))


def _symal_record(pair: Row, forward: str, backward: str) -> str:
    """Give, for each target word and then each source word, its partner from 1, or 0 for none."""

    def line(sentence: str, partners: dict[int, int]) -> str:
        size = len(sentence.split())
        numbers = " ".join(str(partners.get(position, -1) + 1) for position in range(size))
        return f"{size} {'_ ' * size}# {numbers}"

    def links(pharaoh: str) -> list[tuple[int, int]]:
        return [(int(i), int(j)) for i, j in (link.split("-") for link in pharaoh.split())]

    source, target = pair
    of_target = line(target, {j: i for i, j in links(forward)})
    of_source = line(source, dict(links(backward)))
    return f"1\n{of_target}\n{of_source}"
