"""Where a word's phones come from: a lexicon file, or its spelling."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import count, takewhile

from fst.errors import InputError
from fst.files import PathLike, read_lines

Pronunciation = tuple[str, ...]

SILENCE, NOISE = "SIL", "SPN"
_SPECIAL_PHONES = {"SIL": SILENCE, "SPN": NOISE, "NSN": NOISE}
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
# A whole number other than 1 is the name of a phone.
_PROBABILITY = re.compile(r"\d*[.,]\d+(e[-+]?\d+)?|\d+e[-+]\d+|1", re.IGNORECASE)
_CELLS = re.compile(r'.[,;|]|^".+"$')


def read_lexicon(path: PathLike, encoding: str = "utf-8") -> dict[str, list[Pronunciation]]:
    """Read lines of a word and its phones, as CMUdict, Sphinx and Kaldi write them.

    `WORD(2)` is another pronunciation of `WORD`. A column of probabilities is passed over.
    """
    entries = _entries(path, encoding, "a word")
    n_numbers = _probability_columns([fields for _, fields in entries])
    lexicon: dict[str, list[Pronunciation]] = {}
    for number, (spelling, *rest) in entries:
        word, numbers, phones = _VARIANT.sub("", spelling), rest[:n_numbers], rest[n_numbers:]
        if not all(map(_PROBABILITY.fullmatch, numbers)):
            raise InputError(
                f"{path}:{number}: {word!r} lacks the probability that most words have; "
                "write 1.0 before its phones"
            )
        if not phones:
            raise InputError(
                f"{path}:{number}: {word!r} has no pronunciation; "
                "write its phones after it, separated by spaces, or delete the line"
            )
        if _pronunciation(phones) not in lexicon.setdefault(word, []):
            lexicon[word].append(_pronunciation(phones))
    return lexicon


def read_letters(path: PathLike, encoding: str = "utf-8") -> dict[str, Pronunciation]:
    """Read a letter-to-sound table: letters, then their phones, or nothing if they are silent."""
    table: dict[str, Pronunciation] = {}
    for number, (spelling, *rest) in _entries(path, encoding, "letters"):
        letters, phones = _decomposed(spelling.lstrip("◌")), _pronunciation(rest)
        if not letters or table.setdefault(letters, phones) != phones:
            raise InputError(
                f"{path}:{number}: {spelling!r} has two readings, or is not a letter; "
                "give each spelling one line, and put exceptions in a --lexicon"
            )
    return table


def _entries(path: PathLike, encoding: str, subject: str) -> list[tuple[int, list[str]]]:
    """Return the number and the fields of each line that holds more than a comment."""
    lines = read_lines(path, encoding)
    if len(lines) == 1 and "\r" in lines[0]:
        raise InputError(f"{path}:1: lines end in a bare CR; save with Unix or Windows line ends")
    entries = [
        (number, fields)
        for number, line in enumerate(lines, 1)
        if (fields := list(takewhile("#".__ne__, line.split())))
        and not fields[0].startswith((";;", "##"))
    ]
    remedy = f"write {subject} and then phones on each line, with only spaces or tabs between them"
    if not entries:
        raise InputError(f"{path}: the file is empty; {remedy}")
    as_cells = [number for number, fields in entries if _CELLS.search(fields[0])]
    if 2 * len(as_cells) > len(entries):
        raise InputError(f"{path}:{as_cells[0]}: this looks like a CSV file; {remedy}")
    return entries


def _probability_columns(rows: Sequence[Sequence[str]]) -> int:
    """Count the columns after the word in which most lines have a probability."""

    def holds_probabilities(column: int) -> bool:
        cells = [row[column] for row in rows if len(row) > column + 1]
        return 2 * sum(bool(_PROBABILITY.fullmatch(cell)) for cell in cells) > len(rows)

    return len(list(takewhile(holds_probabilities, count(1))))


def _pronunciation(phones: Sequence[str]) -> Pronunciation:
    return tuple(_SPECIAL_PHONES.get(phone.upper(), phone) for phone in phones)


def spell_out(word: str, table: Mapping[str, Pronunciation]) -> Pronunciation:
    """Read `word` by the longest entries of `table`; any other letter is a sound of its own.

    A word with no letters is a noise, or a pause if it is mere punctuation.

    >>> spell_out("Ngá", {"ng": ("ŋ",)}), spell_out("ngá", {"\\u0301": ()}), spell_out("42", {})
    (('ŋ', 'á'), ('n', 'g', 'a'), ('SPN',))
    """
    letters, phones = _decomposed(word), list[str]()
    longest, at = max(map(len, table), default=0), 0
    while at < len(letters):
        size = next((n for n in range(longest, 0, -1) if letters[at : at + n] in table), 0)
        if size:
            phones += table[letters[at : at + size]]
        elif unicodedata.combining(letters[at]) and phones:
            phones[-1] = unicodedata.normalize("NFC", phones[-1] + letters[at])
        elif unicodedata.category(letters[at])[0] in "LM":
            phones.append(letters[at])
        at += size or 1
    is_spoken = any(unicodedata.category(sign)[0] in "LNS" or sign in "%&@" for sign in word)
    return tuple(phones) or (NOISE if is_spoken else SILENCE,)


def _decomposed(text: str) -> str:
    """Part letters from their tone marks, so that a table can name either or both."""
    return unicodedata.normalize("NFD", text.lower())
