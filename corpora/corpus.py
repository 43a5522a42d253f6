"""What every reader returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fst.arrays import Floats


@dataclass(frozen=True)
class Recording:
    """Where an utterance's sound is. Nothing is read until it is needed."""

    path: Path | None = None
    command: str | None = None  # a wav.scp pipe, present only if the user allowed commands
    start: float = 0.0  # seconds
    end: float | None = None
    channel: int | None = None  # counted from 1; None mixes all channels down


@dataclass(frozen=True)
class Utterance:
    """A sentence as text, as sound, or both, with whatever translations it has."""

    id: str
    place: str  # "file:line", or the file alone, for messages
    source: str = ""
    targets: Mapping[str, str] = field(default_factory=dict)  # "" where one is missing
    audio: Recording | None = None
    speaker: str | None = None
    matrix: Floats | None = None  # frames by columns, from a Kaldi archive


@dataclass(frozen=True, repr=False)
class Corpus:
    """Utterances in one source language, with translations into `targets`."""

    source: str
    targets: tuple[str, ...]
    utterances: tuple[Utterance, ...]

    def __len__(self) -> int:
        return len(self.utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __repr__(self) -> str:
        languages = " → ".join(filter(None, [self.source, ", ".join(self.targets)]))
        spoken = sum(utterance.audio is not None for utterance in self)
        return f"<Corpus {languages}: {len(self)} utterances, {spoken} with audio>"
