import multiprocessing
import os
import time

import pytest

from fibrecat.core.parallel import Pool, ahead


def double_or_die(number):
    return os._exit(1) if number == 2 else 2 * number


def test_task_that_kills_its_process_does_not_stop_the_rest():
    results = Pool(2).map(double_or_die, [1, 2, 3, 4], "", if_fatal=lambda _: None)
    assert dict(results) == {1: 2, 2: None, 3: 6, 4: 8}


def test_leaving_a_map_early_spares_the_callers_children_and_environment(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    before = dict(os.environ)
    bystander = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[60])
    bystander.start()
    try:
        results = Pool(2).map(time.sleep, [0, 30, 30, 30], "", if_fatal=lambda _: None)
        assert next(results) == (0, None)
        results.close()
        bystander.join(0.3)
        assert bystander.is_alive()
        assert dict(os.environ) == before
    finally:
        bystander.kill()


def test_items_made_ahead_keep_their_order_and_their_errors():
    with ahead(1 / n for n in (1, 2, 0)) as items:
        assert [next(items), next(items)] == [1, 0.5]
        with pytest.raises(ZeroDivisionError):
            next(items)
