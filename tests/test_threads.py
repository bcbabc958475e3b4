"""The threads that share a kernel's work, and forks in the midst of compiling."""

import gc
import multiprocessing
import threading
import time
import weakref

import numpy as np
import pytest

from lamperti.runtime import maths
from lamperti.runtime.cache import cached
from lamperti.runtime.kernels.evaluation import tabulate, tabulator
from lamperti.runtime.kernels.program import Inputs, Program
from lamperti.runtime.threads import run_parts

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
forking = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(20)
    code = child.exitcode
    child.kill()
    return code


def meet():
    """Returns only if three parts run at once."""
    barrier = threading.Barrier(3)
    run_parts(lambda *_: barrier.wait(20), [0, 1, 2, 3])


def exponential():
    inputs = Inputs.new(0, equal_steps=True)
    return Program(inputs, maths.exp(inputs.x0))


@pytest.mark.parametrize("threads", [None, 1, 2])
def test_each_part_is_done_once_even_within_another(threads):
    counts = np.zeros((40, 9), dtype=int)

    def rows(first, last):
        run_parts(lambda start, stop: np.add.at(counts, np.s_[first:last, start:stop], 1), [0, 4, 4, 9])

    run_parts(rows, [0, 0, 7, 8, 30, 40], threads)
    assert (counts == 1).all()


def test_an_error_waits_for_the_other_parts():
    done = []
    with pytest.raises(ZeroDivisionError):
        run_parts(lambda start, stop: (1 / start, time.sleep(0.02), done.append(start)), [0, 1, 2, 3])
    assert sorted(done) == [1, 2]


def test_an_interrupt_is_prompt_but_frees_nothing_that_is_in_use():
    begun, released, caller, arrays = threading.Event(), threading.Event(), threading.current_thread(), []

    def work(start, stop):
        if threading.current_thread() is caller:
            begun.wait(20)
            raise KeyboardInterrupt
        begun.set()
        released.wait(20)

    def call():
        out = np.empty(10)  # kernels know it by its address alone
        arrays.append(weakref.ref(out))
        run_parts(work, [0, 1, 2])

    try:
        call()
    except KeyboardInterrupt:
        arrays.append("interrupted")
    gc.collect()
    assert arrays[0]() is not None and arrays[1] == "interrupted"
    released.set()


def test_machine_code_lives_as_long_as_its_function():
    x = np.arange(20.0)
    run = tabulator(exponential(), [x, x], 0, 1.0)
    gc.collect()
    np.testing.assert_allclose(run([])[0], np.exp(x))


@forking
def test_a_child_gets_threads_of_its_own():
    meet()
    assert in_a_fork(meet) == 0


@forking
def test_a_child_can_compile_though_another_thread_was_compiling():
    begun, x = threading.Event(), np.arange(20.0)

    def slowly():
        begun.set()
        time.sleep(0.1)
        return b""

    threading.Thread(target=cached, args=("slowly", ".o", slowly)).start()
    begun.wait()
    assert in_a_fork(lambda: np.testing.assert_allclose(tabulate(exponential(), [], x, x)[0], np.exp(x))) == 0
