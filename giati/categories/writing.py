"""Translate the members of categories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fst.lattice import one_path
from giati.categories.category import Category, Style, with_callees
from giati.categories.spotting import Member, Spotter


@dataclass(frozen=True)
class Scribe:
    categories: Sequence[Category]
    target: int
    copy: Callable[[int], str]  # translates an edge that no transducer reads

    def in_style(self, member: Member, number: int) -> str | None:
        """Return a member's translation, if it has one in this style."""
        if not member.words:
            return self.copy(member.edges[0])
        styles = member.category.writers[self.target]
        parsed = self._parsed(member, styles[number]) if number < len(styles) else None
        if parsed is None or (text := styles[number].speller.translate(parsed.words)) is None:
            return None
        waiting, words = list(parsed.parts), []
        for word in text.split():
            part = next((one for one in waiting if one.category.call == word), None)
            waiting = [one for one in waiting if one is not part]
            words.append(self.translated(part, 0) if part else word)
        return " ".join(words)

    def translated(self, member: Member, style: int) -> str:
        """Return a member in this style, or else in the first, or else word for word."""
        texts = (self.in_style(member, tried) for tried in (style, 0))
        text = next((text for text in texts if text is not None), None)
        return " ".join(map(self.copy, member.edges)) if text is None else text

    def _parsed(self, member: Member, style: Style) -> Member | None:
        """Read the member's words again if the style calls other categories than its reader."""
        if style.calls == member.category.styles[0].calls:
            return member
        categories = [Category("", [style]), *with_callees(self.categories, style.calls)]
        spotter = Spotter(categories, {}, lambda at, _: member.tokens[at])
        path = one_path([1] * len(member.edges))
        *_, ending = (spotter.members_at(path, 1 + at) for at in range(len(member.edges)))

        def in_place(one: Member) -> Member:
            edges = tuple(member.edges[at] for at in one.edges)
            return one._replace(edges=edges, parts=tuple(map(in_place, one.parts)))

        whole = (one for one in ending if one.start == 0 and one.category is categories[0])
        return next(map(in_place, whole), None)
