"""Loading, keeping and calling kernels."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from backend.engine import kernels, machine
from backend.engine.kernels import kernel
from backend.errors import InputError


@pytest.fixture
def written(tmp_path, monkeypatch):
    """A function that writes a kernel, and the options for which it has run."""
    monkeypatch.setenv("IONSIGHT_CACHE_DIR", str(tmp_path))
    runs = []

    def store_number(k, number):
        runs.append(number)
        k.array("out")[0] = k.constants(np.array([number]))[0]

    return store_number, runs


def result(compiled):
    out = np.empty(1)
    compiled(out=out)
    return out[0]


def test_llvm_is_not_loaded_until_a_kernel_is_needed():
    script = "import sys, backend.cells.population; assert 'llvmlite' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_threads_compile_each_variant_once(written):
    write, runs = written
    load, numbers = kernel(write), [1, 2, 3, 4] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda number: result(load(number)), numbers)) == numbers
    assert sorted(runs) == [1, 2, 3, 4]


def test_a_kernel_in_use_outlives_its_place_in_memory(written, monkeypatch):
    monkeypatch.setattr(kernels, "_KEPT_IN_MEMORY", 1)
    load, out = kernel(written[0]), np.empty(1)
    call = load(7).bound(out=out)
    assert [result(load(number)) for number in (1, 2)] == [1, 2]
    gc.collect()
    call()
    assert out[0] == 7


def test_stored_code_serves_only_the_processor_it_was_made_for(written, monkeypatch):
    write, runs = written
    assert [result(kernel(write)(5)) for _ in range(2)] == [5, 5]
    assert runs == [5]
    triple, cpu, features, version = machine.target()
    monkeypatch.setattr(machine, "target", lambda: (triple, cpu, f"{features},", version))
    assert result(kernel(write)(5)) == 5
    assert runs == [5, 5]


def test_a_misspelt_processor_is_refused(monkeypatch):
    monkeypatch.setenv("IONSIGHT_CPU", "x86_64_v2")
    with pytest.raises(InputError, match="IONSIGHT_CPU is 'x86_64_v2'"):
        machine.target.__wrapped__()
