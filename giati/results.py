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
    """The source words in `range(start, end)`, and what they gave in each language."""

    source: str
    targets: dict[str, str]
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
    phrases: tuple[Phrase, ...] = field(default=(), repr=False)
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
            "nbest": [result.to_json() for result in self.nbest] or None,
            "error": self.error,
        }
        return json | {name: value for name, value in extras.items() if value is not None}

    def _repr_html_(self) -> str:
        rows = {"": [phrase.source for phrase in self.phrases] or [self.error or ""]}
        rows |= {name: [phrase.targets[name] for phrase in self.phrases] for name in self.targets}
        if self.words:
            spans = ((self.words[p.start], self.words[p.end - 1]) for p in self.phrases)
            rows["time (s)"] = [f"{first.start:.2f}–{last.end:.2f}" for first, last in spans]
        lines = (
            f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(c)}</td>' for c in cells)}</tr>"
            for name, cells in rows.items()
        )
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(lines)}</table>'
