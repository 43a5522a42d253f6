"""Compare us with Kaldi followed by Moses on Mboshi, from WAV files to French, as whole processes.

    python experiments/chain.py MOSES_ROOT MBOSHI_FOLDER WORK_FOLDER [--only STAGE]...

Kaldi's programs must be on PATH, and `eflomal-align` too if Moses has to be trained. Times include
start-up and loading. Only Kaldi is told who speaks. The systems in WORK_FOLDER (kaldi/, moses/ and
model.giati) are trained if they are missing and reused if not, so delete one to train it again.
"""

import argparse
import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import kaldi_recipe
from kaldi import KALDI_SIZES, Figures, as_wav, without_speakers
from lattice_oracle import oracle_words
from moses import TASKS, Race, mboshi_text
from moses_recipe import Moses

import giati
from corpora import recipes
from corpora.corpus import Corpus
from corpora.recipes import Recipe
from fst.files import read_lines, write_lines

MOSES_TASK = "mboshi.mb-fr"
ARCHITECTURES = ("integrated", "lattice", "serial")
WARM_UP_FILES = 20  # enough for every kernel to run
STAGES = ("training", "chain", "giati", "architectures", "oracle")

CHAIN, ONE_CORE, TWO_CORES = "Kaldi + Moses", "giati", "giati --jobs 2"
RIVALS = [(ONE_CORE, CHAIN), ("integrated", "serial"), ("integrated", CHAIN)]


@contextmanager
def pinned(n_cores: int) -> Iterator[None]:
    """Keep this process, and so its children, on that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-n_cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def fastest(work: Callable[[], object], runs: int, n_cores: int) -> Figures:
    """Return the elapsed and CPU seconds of the run that ended soonest."""

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + kaldi_recipe.children_seconds()

    times = []
    with pinned(n_cores):
        for _ in range(runs):
            before = clocks()
            work()
            times.append([now - then for now, then in zip(clocks(), before, strict=True)])
    elapsed, cpu = min(times)
    return {"cores": n_cores, "runs": runs, "elapsed": elapsed, "cpu": cpu}


@dataclass(frozen=True)
class Systems:
    """Each system is trained when it is first asked for, unless `work` has it."""

    moses_root: Path
    data: Path
    work: Path

    @cached_property
    def recipe(self) -> Recipe:
        return recipes.mboshi(self.data)

    def kaldi(self) -> Path:
        folder = self.work / "kaldi"
        if not (folder / "HCLG.fst").exists():
            kaldi_recipe.train(self._speech(), None, *KALDI_SIZES["mboshi"], folder)
        return folder

    def moses(self) -> Moses:
        moses = Moses(self.moses_root, self.work / "moses", TASKS[MOSES_TASK].distortion_limit)
        if not (moses.folder / "tuned.ini").exists():
            Race(MOSES_TASK, mboshi_text(self.data), self.work).run_moses(self.moses_root)
        return moses

    def ours(self) -> Path:
        saved = self.work / "model.giati"
        if not saved.exists():
            giati.train(without_speakers(self._speech()), tokenized=True).save(saved)
        return saved

    def _speech(self) -> Corpus:
        assert self.recipe.train is not None
        return as_wav(self.recipe.train, self.work / "train")


@dataclass(frozen=True)
class Contest:
    """The test set, whose utterance `n` is `wavs/n.wav`, and a folder for outputs and logs."""

    systems: Systems
    test: Corpus
    wavs: Path
    folder: Path

    @staticmethod
    def prepare(systems: Systems) -> "Contest":
        wavs, folder = systems.work / "test", systems.work / "decoding"
        folder.mkdir(parents=True, exist_ok=True)
        assert systems.recipe.test is not None
        return Contest(systems, as_wav(systems.recipe.test, wavs), wavs, folder)

    @property
    def transcripts(self) -> list[str]:
        return [utterance.source for utterance in self.test]

    @property
    def translations(self) -> list[str]:
        return [utterance.targets[self.test.targets[0]] for utterance in self.test]

    def chain(self, runs: int) -> Figures:
        kaldi, moses = self.systems.kaldi(), self.systems.moses()
        kaldi_recipe.write_recordings(self.test, self.folder)
        output = {}

        def both() -> None:
            output["heard"] = kaldi_recipe.recognise(kaldi, self.folder)
            output["french"] = moses.translate_unforeseen(output["heard"], self.folder)

        return fastest(both, runs, 1) | self._scored(**output)

    def ours(self, runs: int, *flags: str, jobs: int = 1) -> Figures:
        self.systems.ours()
        flags = (*flags, "--jobs", str(jobs))
        self._decode(sorted(self.wavs.glob("*.wav"))[:WARM_UP_FILES], *flags)
        times = fastest(lambda: self._decode([self.wavs], *flags), runs, jobs)
        results = sorted(self._results(), key=lambda result: int(result["id"]))
        french = [result["targets"][self.test.targets[0]] for result in results]
        return times | self._scored([result["source"] for result in results], french)

    def scaling(self, runs: int) -> dict[str, Figures]:
        """Time one core and two in turn, so that a slow spell of the machine falls on both."""
        jobs = {ONE_CORE: 1, TWO_CORES: 2} if len(os.sched_getaffinity(0)) > 1 else {ONE_CORE: 1}
        rounds = [{name: self.ours(1, jobs=n) for name, n in jobs.items()} for _ in range(runs)]
        best = {
            name: min((one[name] for one in rounds), key=itemgetter("elapsed")) for name in jobs
        }
        return {name: figures | {"runs": runs} for name, figures in best.items()}

    def oracle(self) -> Figures:
        """Score the lattices' paths that are nearest to the true transcripts."""
        self._decode([self.wavs], "--write-lattices", "lattices.plf")
        written = zip(
            self._results(), giati.read_lattices(self.folder / "lattices.plf"), strict=True
        )
        by_number = {int(result["id"]): one.lattice for result, one in written if one.lattice}
        lattices = [by_number[number] for number in range(len(self.test))]
        truth = [transcript.split() for transcript in self.transcripts]
        nearest = [" ".join(words) for words in map(oracle_words, lattices, truth)]
        model = giati.load(self.systems.ours())

        def translated(texts: list[str]) -> Figures:
            results = model.translate_all(texts, progress=False)
            return self._scored(texts, [r.targets[self.test.targets[0]] for r in results])

        density = sum(len(lattice.words) for lattice in lattices) / sum(map(len, truth))
        ceiling = translated(self.transcripts)["bleu"]
        return {"density": density, "true_bleu": ceiling} | translated(nearest)

    def comparison(self, system: Figures, baseline: Figures) -> str:
        """Return a paired bootstrap of BLEU and of WER, as cells of a table."""
        cells = []
        sides = ("bleu", "french", self.translations), ("wer", "heard", self.transcripts)
        for metric, side, truth in sides:
            tests = giati.compare(
                system[side], baseline[side], truth, metrics=metric, tokenized=True
            )
            test, (low, high) = tests[metric], tests[metric].interval
            cells.append(f"{test.difference:+.2f} ({low:+.2f} to {high:+.2f}) | {test.p_value:.3f}")
        return " | ".join(cells)

    def _decode(self, inputs: Sequence[Path], *flags: str) -> None:
        command = [sys.executable, "-m", "giati", "decode", self.systems.ours(), *inputs, "--json"]
        kaldi_recipe.run(self.folder, f"{shlex.join(map(str, [*command, *flags]))} > giati.jsonl")

    def _results(self) -> list[Figures]:
        return [json.loads(line) for line in read_lines(self.folder / "giati.jsonl")]

    def _scored(self, heard: list[str], french: list[str]) -> Figures:
        wer = giati.score(heard, self.transcripts, metrics=["wer"], tokenized=True)["wer"]
        bleu = giati.score(french, self.translations, metrics=["bleu"], tokenized=True)["bleu"]
        return {"wer": wer.value, "bleu": bleu.value, "heard": heard, "french": french}


def tables(contest: Contest, results: dict[str, Figures], fresh: set[str]) -> Iterator[str]:
    """Yield Markdown. A ratio of times is given only if this run measured both."""
    yield "| System | Cores | Best of | WER | BLEU | Elapsed, s | CPU, s | Chain's elapsed / this |"
    yield "| --- " * 8 + "|"
    for name in (CHAIN, ONE_CORE, TWO_CORES, *ARCHITECTURES):
        if row := results.get(name):
            is_fair = {name, CHAIN} <= fresh
            ratio = f"{results[CHAIN]['elapsed'] / row['elapsed']:.1f}" if is_fair else ""
            yield (
                f"| {name} | {row['cores']} | {row['runs']} | {row['wer']:.2f} | {row['bleu']:.2f} "
                f"| {row['elapsed']:.1f} | {row['cpu']:.1f} | {ratio} |"
            )
    if pairs := [pair for pair in RIVALS if set(pair) <= results.keys()]:
        yield "\n| Paired bootstrap | BLEU (95%) | p | WER (95%) | p |\n" + "| --- " * 5 + "|"
        for one, other in pairs:
            yield f"| {one} − {other} | {contest.comparison(results[one], results[other])} |"
    if oracle := results.get("oracle"):
        yield (
            f"\nThe lattices have {oracle['density']:.1f} arcs for each spoken word. Their oracle "
            f"has WER {oracle['wer']:.2f} and BLEU {oracle['bleu']:.2f}; "
            f"the true transcripts give BLEU {oracle['true_bleu']:.2f}."
        )
    if reused := [name for name in results if name not in fresh]:
        yield f"\nReused from an earlier run: {', '.join(reused)}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("moses", type=Path, help="the folder that holds Moses's bin/ and scripts/")
    parser.add_argument("data", type=Path, help="Mboshi's folder")
    parser.add_argument("work", type=Path, help="a folder for models, logs and results.json")
    parser.add_argument("--only", action="append", choices=STAGES, help="may be repeated")
    parser.add_argument("--runs", type=int, default=3, help="how often to time each of ours")
    parser.add_argument("--chain-runs", type=int, default=1, help="how often to time the chain")
    options = parser.parse_args()
    root, work, stages = options.moses.resolve(), options.work.resolve(), options.only or STAGES
    if min(options.runs, options.chain_runs) < 1:
        parser.error("there must be at least one run")
    if {"training", "chain"} & set(stages):
        aligner = [] if (work / "moses/tuned.ini").exists() else ["eflomal-align"]
        for program in ("gmm-decode-faster", str(root / "bin/moses"), *aligner):
            if not shutil.which(program):
                parser.error(f"{program} is not found")
        if len(f"{root}{work}".split()) > 1:
            parser.error("Moses's scripts cannot take folders whose paths hold spaces")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(LC_ALL="C", PYTHONUTF8="1")  # Moses's tables must be sorted by byte

    systems, report = Systems(root, options.data, work), work / "results.json"
    contest = Contest.prepare(systems)
    results = json.loads(report.read_bytes()) if report.exists() else {}
    fresh: set[str] = set()

    def record(name: str, figures: Figures) -> None:
        results[name] = figures
        fresh.add(name)
        write_lines(report, [json.dumps(results, indent=2, ensure_ascii=False)])

    if "training" in stages:
        for train in (systems.kaldi, systems.moses, systems.ours):
            train()
    if "chain" in stages:
        record(CHAIN, contest.chain(options.chain_runs))
    if "giati" in stages:
        for name, figures in contest.scaling(options.runs).items():
            record(name, figures)
    for name in ARCHITECTURES if "architectures" in stages else ():
        record(name, contest.ours(options.runs, "--architecture", name))
    if "oracle" in stages:
        record("oracle", contest.oracle())
    if results:
        print(*tables(contest, results, fresh), sep="\n")


if __name__ == "__main__":
    main()
