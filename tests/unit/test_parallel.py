import os
import signal
import sys

import pytest

from polyrl_hf import PolyRLError
from polyrl_hf.parallel import helpers, ordered_map, spread

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="work is only forked on Linux")


def with_process(item):
    return item, os.getpid()


def nested(item):
    return spread(abs, [item, -item])


def die(item):
    os.kill(os.getpid(), signal.SIGKILL)


def test_helpers_keep_the_order_last_between_calls_and_then_leave():
    with helpers(2):
        items, processes = zip(*spread(with_process, range(100)), *spread(with_process, range(100, 103)), strict=True)
        assert spread(nested, [1, 2]) == [[1, 1], [2, 2]]
    assert items == tuple(range(103))
    assert len(set(processes)) <= 2
    assert not any(os.path.exists(f"/proc/{process}") for process in processes)
    assert spread(with_process, [1, 2]) == [(1, os.getpid()), (2, os.getpid())]


def test_a_killed_worker_is_an_error_with_a_cause():
    with pytest.raises(PolyRLError, match="lack of memory"), helpers(2):
        spread(die, [1, 2])
    with pytest.raises(PolyRLError, match="lack of memory"):
        list(ordered_map(die, range(3), 2))
