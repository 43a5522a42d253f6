"""What training left out or had to make up, told as it happens and kept in the model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from corpora.corpus import Utterance

_SHOWN = 10

log = logging.getLogger("giati")


@dataclass
class Report:
    """Under each notice, all the words or utterance ids that it concerns."""

    notices: dict[str, list[str]] = field(default_factory=dict)

    def say(self, notice: str) -> None:
        self.notices[notice] = []
        log.warning(notice)

    def words(self, notice: str, words: Sequence[str]) -> None:
        self._add(notice, words, words)

    def utterances(self, notice: str, utterances: Sequence[Utterance]) -> None:
        places = [utterance.place.rpartition(":") for utterance in utterances]
        shown = [  # train.es:3, 6, 7
            line if at and file and file == places[at - 1][0] else file + colon + line
            for at, (file, colon, line) in enumerate(places)
        ]
        self._add(notice, [utterance.id for utterance in utterances], shown)

    def failures(
        self, notice: str, utterances: Sequence[Utterance], errors: Sequence[Exception]
    ) -> None:
        self._add(notice, [u.id for u in utterances], [f"\n  {error}" for error in errors])

    def _add(self, notice: str, kept: Sequence[str], shown: Sequence[str]) -> None:
        if kept:
            self.notices.setdefault(notice, []).extend(kept)
            more = f" and {len(shown) - _SHOWN} more, which `giati info` lists"
            log.warning("%s: %s%s", notice, ", ".join(shown[:_SHOWN]), more * (len(shown) > _SHOWN))
