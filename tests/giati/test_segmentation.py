from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from fst.arrays import Ragged
from giati.alignment.links import Links
from giati.inference.segmentation import segment
from giati.inference.word_links import Aligned


def symbols(pairs, join, lean_forward=False):
    """Segment triples of a source, a target and their links."""
    sources, targets, links = zip(*pairs, strict=True)
    aligned = Aligned(Ragged.of(sources), Ragged.of(targets), Links.of(map(sorted, links)))
    phrases, first = segment(aligned.source, [aligned], join, lean_forward)
    found = list(zip(phrases.source.rows(), phrases.targets.rows(), strict=True))
    return [found[start:end] for start, end in pairwise(first)]


def plain_symbols(source, target, links, join, lean_forward):
    written, reached = [[] for _ in source], 0
    for position, word in enumerate(target):
        if lean_forward:
            position = min((j for _, j in links if j >= position), default=position)
        reached = max([reached, *(i for i, j in links if j == position)])
        written[reached].append(word)
    found, waiting = [], []
    for position, word in enumerate(source):
        waiting.append(word)
        if written[position] or not join or position == len(source) - 1:
            found.append((waiting, written[position]))
            waiting = []
    return found


@st.composite
def linked_pairs(draw):
    source, target = (draw(st.lists(st.integers(1, 9), min_size=1, max_size=6)) for _ in "st")
    link = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    return source, target, draw(st.sets(link))


def test_una_camera_doppia():
    una, camera, doppia, a, double, room = range(1, 7)
    pairs = [([una, camera, doppia], [a, double, room], [(0, 0), (2, 1), (1, 2)])]
    assert symbols(pairs, False) == [[([una], [a]), ([camera], []), ([doppia], [double, room])]]
    assert symbols(pairs, True) == [[([una], [a]), ([camera, doppia], [double, room])]]


@given(st.lists(linked_pairs(), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_symbols_are_those_of_a_plain_loop(pairs, join, lean_forward):
    expected = [plain_symbols(*pair, join, lean_forward) for pair in pairs]
    assert symbols(pairs, join, lean_forward) == expected
