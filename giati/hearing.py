"""From recordings to cepstra, and the statistics of the speakers who are named."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from acoustic.context import N_STATES
from acoustic.features import cepstra
from acoustic.normalisation import Normalisation, voice_totals
from corpora.audio import read_blocks
from corpora.corpus import Utterance
from fst.arrays import Doubles, Floats
from fst.errors import InputError
from fst.workers import Workers


def cepstra_of(blocks: Iterable[Floats], rate: int, name: str) -> Floats:
    """Return the cepstra of these samples, unless they cannot hold a word."""
    has_sound = False

    def watched() -> Iterator[Floats]:
        nonlocal has_sound
        for block in blocks:
            has_sound = has_sound or bool(abs(block).max(initial=0) > 2**-15)
            yield block

    rows = cepstra(watched(), rate)
    if len(rows) < N_STATES:
        raise InputError(f"{name}: the sound is too short to hold a word; it needs 45 ms or more")
    if not has_sound:
        raise InputError(f"{name}: the sound is digital silence; check the recording or --channel")
    return rows


def hear(utterance: Utterance, rate: int) -> Floats | InputError:
    """Return the cepstra of an utterance's audio, or why there are none."""
    if utterance.audio is None:
        return InputError(f"{utterance.place}: there is no audio; name its recording")
    try:
        name = str(utterance.audio.path or utterance.place)
        return cepstra_of(read_blocks(utterance.audio, rate), rate, name)
    except InputError as error:
        return error


def features_of(
    utterances: Sequence[Utterance], rate: int, how: Normalisation | None, workers: Workers
) -> tuple[dict[int, Floats], dict[int, InputError], Normalisation]:
    """Return, by position, the features of the usable recordings and the faults of the others.

    Return too `how` they were normalised, which is learnt from them unless it is given.
    """
    heard = list(workers.map(lambda utterance: hear(utterance, rate), utterances, "Reading audio"))
    errors = {at: one for at, one in enumerate(heard) if isinstance(one, InputError)}
    sound = {at: one for at, one in enumerate(heard) if not isinstance(one, InputError)}
    how = how or Normalisation.of(list(sound.values()), rate)
    totals = speaker_totals([utterances[at].speaker for at in sound], list(sound.values()))
    return dict(zip(sound, map(how.features, sound.values(), totals), strict=True)), errors, how


def speaker_totals(speakers: Sequence[str | None], heard: Sequence[Floats]) -> list[Doubles | None]:
    """Return, for each utterance whose speaker is named, the totals of all that they say."""
    totals: dict[str, list[Doubles]] = defaultdict(list)
    for speaker, rows in zip(speakers, heard, strict=True):
        if speaker:
            totals[speaker].append(voice_totals(rows))
    summed = {speaker: sum(parts[1:], parts[0]) for speaker, parts in totals.items()}
    return [summed.get(speaker or "") for speaker in speakers]
