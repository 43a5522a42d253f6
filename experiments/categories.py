"""Translate EuTrans with and without categories, after 1,000 pairs and after all.

    python experiments/categories.py EUTRANS_FOLDER

Numbers, dates and times are the built-in grammars. Names are the capitalised words that the
training pairs copy, and the days of the week are a general list.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import giati

WEEKDAYS = {
    "lunes": "Monday",
    "martes": "Tuesday",
    "miércoles": "Wednesday",
    "jueves": "Thursday",
    "viernes": "Friday",
    "sábado": "Saturday",
    "domingo": "Sunday",
}


def categories(corpus: giati.Corpus) -> dict[str, Any]:
    copied = {word for u in corpus for word in {*u.source.split()} & {*u.targets["en"].split()}}
    return {
        "name": sorted(word for word in copied if word[0].isupper()),
        "person": ["<name> <name>", "<name>"],
        "weekday": [(es, {"en": en}) for es, en in WEEKDAYS.items()],
        **dict.fromkeys(["number", "date", "time"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    recipe = giati.recipes.eutrans(parser.parse_args().data)
    sources, references = [u.source for u in recipe.test], [u.targets["en"] for u in recipe.test]
    print("| Pairs | Preset | Categories | WER | Change | p |\n" + "| --- " * 6 + "|")
    for size, preset in product((1000, len(recipe.train)), ("standard", "classic")):
        corpus = replace(recipe.train, utterances=recipe.train.utterances[:size])
        systems = {
            "none": {},
            "given": {"category": categories(corpus)},
            "clustered": {"clusters": 50},
        }
        outputs = {}
        for name, keywords in systems.items():
            model = giati.train(corpus, recipe.dev, preset=preset, tokenized=True, **keywords)
            outputs[name] = list(map(str, model.translate_all(sources)))
            wer, plain = (
                giati.score(outputs[one], references, metrics="wer")["wer"].value
                for one in (name, "none")
            )
            test = giati.compare(outputs[name], outputs["none"], references, metrics="wer")["wer"]
            change = "| |" if name == "none" else f"| {wer / plain - 1:+.0%} | {test.p_value:.3f}"
            print(f"| {size:,} | {preset} | {name} | {wer:.2f} {change} |", flush=True)


if __name__ == "__main__":
    main()
