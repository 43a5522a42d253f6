from itertools import count, islice
from threading import Event

import pytest

from fst.workers import threads


@pytest.fixture(params=[1, 3])
def workers(request):
    with threads(request.param) as workers:
        yield workers


def test_results_come_in_order_and_endless_input_is_not_read_far_ahead(workers):
    numbers = count()
    assert list(islice(workers.map(str, numbers), 100)) == list(map(str, range(100)))
    assert next(numbers) < 120


def test_a_result_does_not_wait_for_the_next_item(workers):
    answered = Event()

    def questions():
        yield 1
        yield answered.wait(60)

    answers = workers.map(int, questions())
    assert next(answers) == 1
    answered.set()
    assert list(answers) == [True]


def test_a_fault_in_the_input_comes_after_the_results_before_it(workers):
    results = workers.map(str, map(int, "12x"))
    assert [next(results), next(results)] == ["1", "2"]
    with pytest.raises(ValueError, match="'x'"):
        next(results)
