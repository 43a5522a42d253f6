"""The demo corpus: weather reports in Spanish, Basque and English, some spoken in Spanish.

The text is generated from a small grammar and the speech is synthetic. It shows that the
library works; scores on it say nothing about real language or real voices.
"""

from pathlib import Path

FOLDER: Path = Path(__file__).parent  # holds train.tsv, test.tsv and audio/
