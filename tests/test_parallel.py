import os

from fibrecat.core.parallel import Pool


def double_or_die(number):
    return os._exit(1) if number == 2 else 2 * number


def test_task_that_kills_its_process_does_not_stop_the_rest():
    results = Pool(2).map(double_or_die, [1, 2, 3, 4], "", if_fatal=lambda _: None)
    assert dict(results) == {1: 2, 2: None, 3: 6, 4: 8}
