import os
import signal
import sys

import pytest

from e2e_core import parallel, score
from e2e_core.errors import InputError
from e2e_core.parallel import allow_forking, map_in_processes

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning"),
]


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})


def get_process_ids(item_count, min_chunk_size):
    return set(map_in_processes(lambda _: os.getpid(), range(item_count), min_chunk_size))


def test_map_in_processes_forks_only_where_allowed(three_cores):
    with allow_forking():
        assert [len(get_process_ids(count, 5)) for count in (0, 9, 10, 100)] == [0, 1, 2, 3]
    assert get_process_ids(100, 5) == {os.getpid()}


@pytest.mark.parametrize("item_count", range(8))
def test_map_in_processes_preserves_order(three_cores, item_count):
    with allow_forking():
        assert map_in_processes(str, range(item_count), 1) == list(map(str, range(item_count)))


def test_map_in_processes_raises_the_first_error(three_cores):
    def reject_large(item):
        if item > 3:
            raise InputError(f"item {item}")

    with allow_forking(), pytest.raises(InputError, match="item 4"):
        map_in_processes(reject_large, range(9), 1)


def test_map_in_processes_reports_a_killed_worker(three_cores):
    with allow_forking(), pytest.raises(ChildProcessError, match="killed"):
        map_in_processes(lambda item: item and os.kill(os.getpid(), signal.SIGKILL), range(2), 1)


@pytest.mark.parametrize("strategy", ["greedy", "sample", "mbr"])
def test_processes_and_threads_generate_the_same_texts(three_cores, packaged_generator, sample_data, strategy):
    mrs = [*(row.mr for row in sample_data.dev_rows[:40]), "not an MR"]

    def generate_records():
        return [text.to_dict() for (text,) in packaged_generator.stream(mrs, strategy=strategy, batch_size=16)]

    expected = generate_records()
    with allow_forking():
        assert generate_records() == expected


def test_processes_give_the_same_scores(three_cores):
    mrs = [f"name[Place {index}], food[French]" for index in range(2 * parallel.MIN_TEXTS_PER_PROCESS)]
    references = {mr: [f"Place {index} serves French food."] for index, mr in enumerate(mrs)}
    hypotheses = [f"Place {index} serves {'French' if index % 7 else 'Italian'} food." for index in range(len(mrs))]
    expected = score(references, hypotheses, resamples=100)
    assert expected["slot_error_rate"] > 0
    with allow_forking():
        assert score(references, hypotheses, resamples=100) == expected
