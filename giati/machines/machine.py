"""The seam between translation models and the search over words.

Numba cannot dispatch on an interface, so a machine is a tuple of arrays with a kind, and a state
is a row of integers. A machine never changes while it is searched.
"""

from typing import NamedTuple

import numpy as np

from fst.arrays import Doubles, Floats, Ints, owners
from fst.kernels import kernel
from fst.ngram import Ngram, advance
from fst.transducer import Builder, Transducer
from giati.machines.phrases import Phrases, Trie

CLASSIC = 0


class Machine(NamedTuple):
    kind: int
    phrases: Phrases  # phrase 0 passes an unknown word through
    trie: Trie
    cost: Floats  # of each phrase, wherever it stands
    joint: Ngram  # over the phrases
    start: Ints

    def is_sound(self, n_source_words: int, n_target_words: list[int]) -> bool:
        return (
            self.kind == CLASSIC
            and self.phrases.is_sound(n_source_words, n_target_words)
            and self.trie.is_sound(self.phrases.n_phrases)
            and self.joint.is_sound()
            and self.joint.n_words == self.phrases.n_phrases == len(self.cost)
            and np.array_equal(self.start, self.joint.start)
        )


def classic_machine(phrases: Phrases, joint: Ngram, cost: Doubles) -> Machine:
    trie = Trie.of(phrases.source, cost)
    return Machine(CLASSIC, phrases, trie, cost.astype(np.float32), joint, joint.start)


def static_grammar(machine: Machine) -> Transducer:
    """Return a classic machine over the labels `phrase + 1`, with ε arcs to back off by.

    Unlike the machine, it may back off although the phrase has an arc: the usual approximation.
    """
    joint, builder = machine.joint, Builder(machine.joint.n_states)
    cost = joint.cost + machine.cost[joint.word]
    builder.add_arcs(owners(joint.first), joint.next_state, joint.word + 1, 0, cost)
    states = np.arange(joint.n_states)
    builder.add_arcs(states[1:], joint.backoff_state[1:], 0, 0, joint.backoff_cost[1:])
    grammar = builder.build(states, joint.final_cost, int(joint.start[0]))
    return grammar.keep(np.isfinite(grammar.cost))


@kernel(inline=True, allocates=False)
def step(machine: Machine, state: Ints, phrase: int, following: Ints) -> float:
    """Return the cost of reading `phrase` in `state`, and write the state `following` it."""
    cost, following[0] = advance(machine.joint, state[0], phrase)
    return cost + machine.cost[phrase]


@kernel(inline=True, allocates=False)
def final_cost(machine: Machine, state: Ints) -> float:
    return machine.joint.final_cost[state[0]]
