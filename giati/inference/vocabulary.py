"""How each source word sounds."""

from collections.abc import Mapping, Sequence

from acoustic.lexicon import Entries, Lexicon, make_lexicon, pronounce
from acoustic.pronunciation import NOISE, Pronunciation
from fst.errors import InputError
from giati.machines.phrases import UNKNOWN
from giati.model import Model
from giati.report import Report


def spoken_vocabulary(
    words: Sequence[str],
    entries: Entries,
    letters: Mapping[str, Pronunciation],
    noisy: bool,
    donor: Model | None,
    report: Report,
) -> Lexicon:
    """Pronounce every word, and list those whose pronunciation is a guess.

    With a `donor` of acoustics, only its phones can be used, and its own lexicon helps.
    """
    phones = donor.listener.lexicon.phones if donor and donor.listener else []
    if entries and len(pronounce(words, entries, letters)[1]) == len(words):
        raise InputError(
            f"the lexicon has none of the corpus's words (its first is {next(iter(entries))!r}); "
            "check its language, and that each line is a word and then its phones"
        )
    entries = {**_lexicon_of(donor), **entries}
    pronunciations, spelt = pronounce(words, entries, letters, phones)
    pronunciations[UNKNOWN] = [(NOISE,)]  # in a transcript it stands for a noise mark
    sounds = dict(zip(words, pronunciations, strict=True))
    noises = [word for word in spelt if word and sounds[word] == [(NOISE,)]]
    report.words("Words with no letters are heard as noise", noises)
    if entries:
        guessed = [word for word in spelt if word and sounds[word] != [(NOISE,)]]
        report.words("Words that the lexicon lacks are read from their spelling", guessed)
    known = {*phones, NOISE}
    foreign = [word for word in words if phones and not all(map(known.issuperset, sounds[word]))]
    report.words("Sounds that the acoustic model lacks are heard as noise in", foreign)
    return make_lexicon(pronunciations, noisy, phones)


def _lexicon_of(donor: Model | None) -> Entries:
    """Return the donor's pronunciations, unless it reads all its words as they are spelt."""
    if donor is None or donor.listener is None:
        return {}
    own, lexicon = donor.translator.source_words, donor.listener.lexicon
    entries = {word: lexicon.of(number) for number, word in enumerate(own) if word}
    spelt, _ = pronounce(list(entries), {}, donor.listener.letters, lexicon.phones)
    return {} if spelt == list(entries.values()) else entries
