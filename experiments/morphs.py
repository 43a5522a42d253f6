"""Compare words with morphs on Mboshi, from speech and from text, by paired bootstrap.

python experiments/morphs.py MBOSHI_FOLDER
"""

import argparse
from dataclasses import replace
from pathlib import Path

import giati


def without(corpus: giati.Corpus, *fields: str) -> giati.Corpus:
    return replace(corpus, utterances=tuple(replace(u, **dict.fromkeys(fields)) for u in corpus))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    recipe = giati.recipes.mboshi(parser.parse_args().data)
    (language,) = recipe.train.targets
    for kind, fields in {"text": ["speaker", "audio"], "speech": ["speaker"]}.items():
        train, test = (without(corpus, *fields) for corpus in (recipe.train, recipe.test))
        morphs, words = (
            list(giati.train(train, tokenized=True, morphs=how).decode_all(test))
            for how in ("source", "none")
        )
        translations = [*map(str, morphs)], [*map(str, words)], [u.targets[language] for u in test]
        transcripts = ([one.source for one in part] for part in (morphs, words, test))
        print(f"From {kind}, morphs against words:")
        print(giati.compare(*translations, metrics="bleu", tokenized=True)["bleu"], flush=True)
        if kind == "speech":
            print(giati.compare(*transcripts, metrics="wer")["wer"])


if __name__ == "__main__":
    main()
