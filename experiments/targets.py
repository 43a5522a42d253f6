"""Compare one model that has two targets with a model for each, in BLEU and CPU seconds.

    python experiments/targets.py DATA_FOLDER [TASK...] [--preset P]...

The task `libreoffice.gaps` takes each target away from a different third of the training rows, and
compares learning from all the rows with learning from the third that are whole.
"""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

import giati
from corpora import recipes
from corpora.corpus import Corpus
from corpora.recipes import Recipe

WARM_UP_PAIRS = 500  # enough to tune on, so that every kernel runs


class Figures(NamedTuple):
    bleu: list[float]  # for each target
    training: float
    decoding: float


Rows = Iterator[tuple[str, Figures]]


def measure(recipe: Recipe, corpus: Corpus, targets: Sequence[str], preset: str) -> Figures:
    """Train on `corpus` for these targets, and translate the recipe's test set."""
    assert recipe.dev and recipe.test
    corpus, dev = (replace(part, targets=tuple(targets)) for part in (corpus, recipe.dev))
    start = time.process_time()
    model = giati.train(
        corpus, dev, preset=preset, tokenized=recipe.tokenized, jobs=1, progress=False
    )
    training = time.process_time() - start

    sentences = [utterance.source for utterance in recipe.test]
    translate = partial(model.translate_all, jobs=1, progress=False)
    translate(sentences[:1])
    start = time.process_time()
    results = translate(sentences)
    decoding = time.process_time() - start

    def bleu(language: str) -> float:
        output = _tokenised(recipe, (result.targets[language] for result in results))
        references = _tokenised(recipe, (u.targets[language] for u in recipe.test or ()))
        return giati.score(output, [references], metrics=["bleu"], tokenized=True)["bleu"].value

    return Figures(list(map(bleu, targets)), training, decoding)


def _tokenised(recipe: Recipe, lines: Iterable[str]) -> list[str]:
    """Raw text is lower-cased and split as sacreBLEU does it."""
    return list(lines if recipe.tokenized else map(Tokenizer13a(), map(str.lower, lines)))


def joint_and_separate(recipe: Recipe, corpus: Corpus, preset: str) -> Rows:
    yield "joint", measure(recipe, corpus, corpus.targets, preset)
    apart = [measure(recipe, corpus, [target], preset) for target in corpus.targets]
    bleus, trainings, decodings = zip(*apart, strict=True)
    yield "separate", Figures([bleu for (bleu,) in bleus], sum(trainings), sum(decodings))


def with_gaps(recipe: Recipe, corpus: Corpus, preset: str) -> Rows:
    lacking = [{corpus.targets[0]: ""}, {corpus.targets[1]: ""}, {}]
    rows = tuple(replace(u, targets={**u.targets, **lacking[n % 3]}) for n, u in enumerate(corpus))
    for name, kept in (("joint, all rows", rows), ("joint, whole rows only", rows[2::3])):
        yield name, measure(recipe, replace(corpus, utterances=kept), corpus.targets, preset)


class Task(NamedTuple):
    corpus: str
    read: Callable[[Path], Recipe]
    compare: Callable[[Recipe, Corpus, str], Rows]


_MULTI30K = partial(recipes.multi30k, targets=("de", "fr"))
_LIBREOFFICE = partial(recipes.libreoffice, targets=("eu", "en"))
TASKS = {
    "multi30k": Task("multi30k", _MULTI30K, joint_and_separate),
    "libreoffice": Task("libreoffice", _LIBREOFFICE, joint_and_separate),
    "libreoffice.gaps": Task("libreoffice", _LIBREOFFICE, with_gaps),
}


def warm_up(corpus: Corpus, preset: str) -> None:
    """Compile or load the kernels, so that no figure includes that."""
    few = replace(corpus, targets=corpus.targets[:1], utterances=corpus.utterances[:WARM_UP_PAIRS])
    giati.train(few, preset=preset, jobs=1, progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds each corpus's folder")
    parser.add_argument("tasks", nargs="*", help=f"by default, all of {', '.join(TASKS)}")
    parser.add_argument("--preset", action="append", choices=["standard", "classic"])
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.tasks if name not in TASKS]:
        parser.error(f"{unknown[0]} is not a task; choose from {', '.join(TASKS)}")

    print("| Task | Preset | Model | BLEU | Training, s | Decoding, s |\n" + "| --- " * 6 + "|")
    for preset in options.preset or ["classic", "standard"]:
        for number, name in enumerate(options.tasks or TASKS):
            task = TASKS[name]
            recipe = task.read(options.data / task.corpus)
            corpus = recipe.train
            assert corpus
            if number == 0:
                warm_up(corpus, preset)
            for model, (bleus, training, decoding) in task.compare(recipe, corpus, preset):
                scores = ", ".join(map("{} {:.2f}".format, corpus.targets, bleus))
                cells = name, preset, model, scores, f"{training:.0f}", f"{decoding:.2f}"
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
