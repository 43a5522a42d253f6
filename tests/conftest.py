import os
from pathlib import Path

import pytest
from hypothesis import settings

import giati
from corpora.weather import FOLDER as WEATHER

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, named by GIATI_DATA."""
    if "GIATI_DATA" not in os.environ:
        pytest.skip("set GIATI_DATA to the folder of public corpora")
    return Path(os.environ["GIATI_DATA"]).resolve()


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """The folder of the one speech model that all tests share, trained on the bundled corpus."""
    folder = tmp_path_factory.mktemp("demo") / "weather.giati"
    giati.train(
        giati.read_corpus(WEATHER / "train.tsv", "es", ["eu", "en"]), preset="classic"
    ).save(folder)
    return folder


@pytest.fixture(scope="session")
def demo_model(demo_folder):
    return giati.load(demo_folder)


@pytest.fixture(scope="session")
def spoken_tests():
    """Synthetic speech that the demo model has not heard."""
    return giati.read_corpus(WEATHER / "test.tsv", "es", ["eu", "en"]).utterances
