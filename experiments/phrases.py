"""Compare word-based models with each source of phrases and categories, on LibreOffice es-eu.

    python experiments/phrases.py parse TEXT CONLLU --model es_core_news_sm
    python experiments/phrases.py compare DATA_FOLDER --chunks es=CONLLU [--preset P]... [--dev]

Each system is compared with its preset's first by the paired bootstrap, on lower-cased text.
`parse` needs spaCy and a model whose relations are those of Universal Dependencies.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import giati
from corpora.chunks import read_chunks
from corpora.corpus import Corpus
from fst.files import read_lines, write_lines

Keywords = dict[str, Any]
METRICS = ["bleu", "chrf"]
FREQUENT = 5


def systems(
    preset: str, chunks: Mapping[str, Path], frequent: Mapping[str, Path]
) -> dict[str, Keywords]:
    """Return the training keywords of each system, the baseline first."""
    sources: dict[str, Keywords] = {
        "statistical": {"phrases": "statistical"},
        "morphological": {"phrases": "morphological"},
    }
    if chunks:
        sources["syntactic"] = {"chunks": chunks}
    sources |= {"numbers": {"category": "number"}, "clusters": {"clusters": 50}}
    if preset == "standard":
        return {"alignment phrases": {}} | sources
    if chunks:
        sources[f"syntactic, seen {FREQUENT} times"] = {"chunks": frequent}
    return {
        "word-based": {"segmentation": "word"},
        "alignment phrases": {"segmentation": "phrase"},
    } | {name: {"segmentation": "word"} | keywords for name, keywords in sources.items()}


def without_rare_chunks(path: Path, output: Path) -> Path:
    """Write the sentences again, with brackets only around the chunks that recur."""
    rows = [[re.sub(r"\W+", " ", c.text.lower()) for c in one.chunks] for one in read_chunks(path)]
    count = Counter(chain.from_iterable(rows))
    lines = (" ".join(f"[{c}]" if count[c] >= FREQUENT else c for c in row) for row in rows)
    write_lines(output, lines)
    return output


def translations(train: Corpus, dev: Corpus, test: Corpus, keywords: Keywords) -> list[str]:
    model = giati.train(train, dev, jobs=1, progress=False, **keywords)
    results = model.translate_all([u.source for u in test], jobs=1, progress=False)
    return [result.targets["eu"] for result in results]


def compare(options: argparse.Namespace) -> None:
    with TemporaryDirectory() as scratch:
        print_table(options, Path(scratch))


def print_table(options: argparse.Namespace, scratch: Path) -> None:
    recipe = giati.recipes.libreoffice(options.data / "libreoffice")
    train, dev, test = recipe.train, recipe.dev, recipe.test
    assert train and dev and test
    if options.dev:
        dev, test = (replace(dev, utterances=dev.utterances[half::2]) for half in (0, 1))
    references = [utterance.targets["eu"] for utterance in test]
    chunks = {name: Path(path) for name, _, path in (c.partition("=") for c in options.chunks)}
    frequent = {name: without_rare_chunks(path, scratch / name) for name, path in chunks.items()}

    print("| Preset | System | BLEU | Gain | p | chrF | Gain | p |\n" + "| --- " * 8 + "|")
    for preset in options.preset or ["classic", "standard"]:
        baseline: list[str] = []
        for name, keywords in systems(preset, chunks, frequent).items():
            if baseline and options.system and name not in options.system:
                continue
            output = translations(train, dev, test, {"preset": preset, "morphs": "none"} | keywords)
            baseline = baseline or output
            found = giati.compare(output, baseline, [references], metrics=METRICS, lowercase=True)
            cells = [preset, name]
            for one in found.values():
                gain = [f"{one.difference:+.2f}", f"{one.p_value:.3f}"]
                cells += [f"{one.value:.2f}", *(["", ""] if output is baseline else gain)]
            print("|", " | ".join(cells), "|", flush=True)


def parse(options: argparse.Namespace) -> None:
    write_lines(options.output, conllu_lines(read_lines(options.text), options.model))


def conllu_lines(sentences: list[str], model: str) -> Iterator[str]:
    """Yield one block for each sentence; it has several roots if the parser would split it."""
    import spacy

    parser = spacy.load(model, exclude=["morphologizer", "attribute_ruler", "lemmatizer", "ner"])
    for words in parser.pipe(" ".join(sentence.split()) for sentence in sentences):
        for word in words:
            head = 0 if word.head == word else word.head.i + 1
            yield f"{word.i + 1}\t{word.text}\t_\t_\t_\t_\t{head}\t{word.dep_.lower()}\t_\t_"
        yield ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    parsing = commands.add_parser("parse", help="write CoNLL-U for a sentence on each line")
    parsing.add_argument("text", type=Path)
    parsing.add_argument("output", type=Path)
    parsing.add_argument("--model", required=True, help="a spaCy model's name or folder")
    parsing.set_defaults(run=parse)
    comparing = commands.add_parser("compare", help="train and score every system")
    comparing.add_argument("data", type=Path, help="the folder that holds each corpus's folder")
    comparing.add_argument("--chunks", action="append", default=[], metavar="LANGUAGE=FILE")
    comparing.add_argument("--preset", action="append", choices=["classic", "standard"])
    comparing.add_argument("--system", action="append", help="run only this and the baseline")
    comparing.add_argument(
        "--dev", action="store_true", help="tune on half the development set, and score the rest"
    )
    comparing.set_defaults(run=compare)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
