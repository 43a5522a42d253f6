"""How each source word sounds."""

from collections.abc import Mapping, Sequence

from acoustic.lexicon import Entries, Lexicon, make_lexicon, pronounce
from acoustic.pronunciation import NOISE, Pronunciation
from fst.errors import InputError
from giati.machines.phrases import UNKNOWN
from giati.report import Report


def spoken_vocabulary(
    words: Sequence[str],
    entries: Entries,
    letters: Mapping[str, Pronunciation],
    noisy: bool,
    report: Report,
) -> Lexicon:
    """Pronounce every word, and list those whose pronunciation is a guess."""
    pronunciations, spelt = pronounce(words, entries, letters)
    if entries and len(spelt) == len(words):
        raise InputError(
            f"the lexicon has none of the corpus's words (its first is {next(iter(entries))!r}); "
            "check its language, and that each line is a word and then its phones"
        )
    pronunciations[UNKNOWN] = [(NOISE,)]  # in a transcript it stands for a noise mark
    sounds = dict(zip(words, pronunciations, strict=True))
    noises = [word for word in spelt if word and sounds[word] == [(NOISE,)]]
    report.words("Words with no letters are heard as noise", noises)
    if entries:
        guessed = [word for word in spelt if word and sounds[word] != [(NOISE,)]]
        report.words("Words that the lexicon lacks are read from their spelling", guessed)
    return make_lexicon(pronunciations, noisy)
