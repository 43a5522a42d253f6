"""A first run: train on the bundled corpus, and translate speech that the model has not heard."""

from collections.abc import Iterator

from corpora.reading import read_corpus
from corpora.weather import FOLDER
from fst.files import PathLike
from giati.model import Model
from giati.storage import check_destination
from giati.training import train

_LANGUAGES = "es", ["eu", "en"]


def demo(output: PathLike | None = None) -> Model:
    """Print a demonstration and return its model, which is also saved if `output` is named."""
    if output:
        check_destination(output)
    corpus = read_corpus(FOLDER / "train.tsv", *_LANGUAGES)
    print(f"Training on generated weather reports with synthetic speech: {corpus!r}")
    print("The first run also compiles, which takes about half a minute.", flush=True)
    model = train(corpus)
    for line in _translations(model):
        print(line, flush=True)
    if output:
        model.save(output)
        print(f"Try: giati decode {output} {FOLDER / 'audio' / 'test-001.opus'}")
    return model


def _translations(model: Model) -> Iterator[str]:
    tests = read_corpus(FOLDER / "test.tsv", *_LANGUAGES)
    n_right = 0
    for utterance, result in zip(tests, model.decode_all(tests, progress=False), strict=True):
        yield f"\n{utterance.id}.opus\n  es  {result.source}"
        for language, text in result.targets.items():
            wanted = utterance.targets[language]
            n_right += text == wanted
            yield f"  {language}  {text}" + f"   (reference: {wanted})" * (text != wanted)
    yield f"\n{n_right} of {len(tests) * len(tests.targets)} translations equal their references."
    yield "The text is generated and the speech synthetic, so this is no measure of accuracy."
