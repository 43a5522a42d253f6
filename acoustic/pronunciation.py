"""Where a word's phones come from: a lexicon file, or its spelling."""

import re
import unicodedata
from collections.abc import Mapping

from fst.errors import InputError
from fst.files import PathLike, read_lines

Pronunciation = tuple[str, ...]

SILENCE, NOISE = "SIL", "SPN"
_SPECIAL_PHONES = {"SIL": SILENCE, "SPN": NOISE, "NSN": NOISE}
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|\d+(e-?\d+)?")


def read_lexicon(path: PathLike, encoding: str = "utf-8") -> dict[str, list[Pronunciation]]:
    """Read lines of a word and its phones, as CMUdict, Sphinx and Kaldi write them.

    `WORD(2)` is another pronunciation of `WORD`. A column of probabilities is passed over.
    """
    entries = [
        (number, fields[: fields.index("#", 1)] if "#" in fields[1:] else fields)
        for number, line in enumerate(read_lines(path, encoding), 1)
        if (fields := line.split()) and not line.startswith((";;", "##"))
    ]
    if not entries:
        raise InputError(f"{path}: the lexicon is empty; write a word and its phones on each line")
    skipped = 1
    while all(len(f) > skipped + 1 and _PROBABILITY.fullmatch(f[skipped]) for _, f in entries):
        skipped += 1
    lexicon: dict[str, list[Pronunciation]] = {}
    for number, fields in entries:
        word, phones = _VARIANT.sub("", fields[0]), fields[skipped:]
        if not phones:
            raise InputError(
                f"{path}:{number}: {word!r} has no pronunciation; "
                "write its phones after it, separated by spaces, or delete the line"
            )
        pronunciation = tuple(_SPECIAL_PHONES.get(phone.upper(), phone) for phone in phones)
        if pronunciation not in lexicon.setdefault(word, []):
            lexicon[word].append(pronunciation)
    return lexicon


def read_letters(path: PathLike, encoding: str = "utf-8") -> dict[str, Pronunciation]:
    """Read a letter-to-sound table: letters, then their phones, or nothing if they are silent."""
    table: dict[str, Pronunciation] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not (fields := line.split()) or line.startswith((";;", "##")):
            continue
        letters, phones = _decomposed(fields[0].lstrip("◌")), tuple(fields[1:])
        if not letters or table.setdefault(letters, phones) != phones:
            raise InputError(
                f"{path}:{number}: {fields[0]!r} has two readings, or is not a letter; "
                "give each spelling one line, and put exceptions in a --lexicon"
            )
    return table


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
