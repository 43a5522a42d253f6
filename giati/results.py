"""What decoding returns."""

from dataclasses import asdict, dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fst.lattice import Lattice


@dataclass(frozen=True)
class Word:
    """A spoken word, with its times in seconds from the start of the utterance."""

    word: str
    start: float
    end: float


@dataclass(frozen=True)
class Phrase:
    """The source words in `range(start, end)`, and the target words that they gave."""

    source: str
    target: str
    start: int
    end: int


@dataclass(frozen=True)
class Result:
    """A transcript and its translations. If the input could not be decoded, `error` says why."""

    id: str
    source: str
    targets: dict[str, str]
    cost: float | None
    words: tuple[Word, ...] | None = field(default=None, repr=False)  # None for text
    phrases: dict[str, tuple[Phrase, ...]] = field(default_factory=dict, repr=False)  # as written
    features: dict[str, float] = field(default_factory=dict, repr=False)  # of text and lattices
    nbest: tuple["Result", ...] = field(default=(), repr=False)  # this one first, if asked for
    lattice: "Lattice | None" = field(default=None, repr=False, compare=False)
    error: str | None = None

    def __str__(self) -> str:
        """The translations with tabs between them, or the transcript if there are none."""
        return "\t".join(self.targets.values()) if self.targets else self.source

    def to_json(self) -> dict[str, Any]:
        """Return what `giati decode --json` prints."""
        json = {"id": self.id, "source": self.source, "targets": self.targets, "cost": self.cost}
        extras = {
            "words": None if self.words is None else [asdict(word) for word in self.words],
            "phrases": {name: list(map(asdict, row)) for name, row in self.phrases.items()} or None,
            "nbest": [one.to_json() | {"features": one.features} for one in self.nbest] or None,
            "error": self.error,
        }
        return json | {name: value for name, value in extras.items() if value is not None}

    def _repr_html_(self) -> str:
        rows = [("", [self.error or self.source])] if not (self.words or self.phrases) else []
        if self.words:
            rows.append(("", [word.word for word in self.words]))
            rows.append(("time (s)", [f"{word.start:.2f}–{word.end:.2f}" for word in self.words]))
        for language, phrases in self.phrases.items():
            rows.append(("", [phrase.source for phrase in phrases]))
            rows.append((language, [phrase.target for phrase in phrases]))
        lines = (
            f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(c)}</td>' for c in cells)}</tr>"
            for name, cells in rows
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
