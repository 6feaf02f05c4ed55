"""How near the kernels come to one core's peak rate of arithmetic.

Each workload is timed as it is, and run elsewhere with a counter in every block of its kernels. A
product, a sum or a comparison is one operation, and half of one in single precision. That includes
comparing vectors of distances by their bits, but no other work on integers. The time is that of the
whole call, so Python and NumPy count against the kernel.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from multiprocessing import get_context

import llvmlite.binding as llvm
import numpy as np

import ionsight
from backend.engine import kernels, machine
from backend.engine.builder import LANES, Builder
from backend.engine.values import F64
from backend.information import paper
from backend.information.estimators import Estimators
from backend.models.channels import load_channel
from backend.protocols.timeline import play
from benchmarks.harness import Measurement, one_core, seconds

_PEAK = "Peak, by fused multiply-adds"
_CHAINS, _ROUNDS = 12, 20_000_000
_ARITHMETIC = re.compile(
    r"= (?:(?P<fused>call) |fadd |fsub |fmul |fdiv |fcmp \w+ |(?P<by_bits>icmp s[gl]t )(?=<))"
    r"(?:contract )?(?:<(?P<lanes>\d+) x )?(?P<element>(?(by_bits)i32|(?:double|float)))"
    r"(?(fused)>? @llvm.fmuladd)"
)


@kernels.kernel
def _multiply_add(k: Builder) -> None:
    values, rounds = k.array("values"), k.scalar("rounds")
    chains = [k.variable(values.load(n * LANES, LANES)) for n in range(_CHAINS)]
    with k.loop(0, rounds):
        for chain in chains:
            chain.set(chain.value * k.constant(0.5, F64) + 1.0)
    for n, chain in enumerate(chains):
        values[n * LANES] = chain.value


def _counted(assembly: str, counter: np.ndarray) -> str:
    """The code, less what is dead, with each block adding its half-operations to the counter."""
    module, passes = llvm.parse_assembly(assembly), llvm.create_new_module_pass_manager()
    passes.add_dead_code_elimination_pass()
    options = llvm.create_pipeline_tuning_options()
    passes.run(module, llvm.create_pass_builder(machine.target_machine(), options))
    lines, halves = [], 0
    for line in str(module).splitlines():
        if found := _ARITHMETIC.search(line):
            width = 2 if found["element"] == "double" else 1
            halves += int(found["lanes"] or 1) * width * (2 if found["fused"] else 1)
        elif halves and line.lstrip().startswith(("br ", "ret ")):
            address = f"ptr inttoptr (i64 {counter.ctypes.data} to ptr)"
            lines.append(f"%count{len(lines)} = atomicrmw add {address}, i64 {halves} monotonic")
            halves = 0
        lines.append(line)
    return "\n".join(lines)


def _workloads() -> dict[str, Callable[[], object]]:
    channel, rng = load_channel(), np.random.default_rng(0)
    grid = paper.paper_grid(channel, play(ionsight.load_protocol("pr7")))
    cells, points = paper.paper_cells(channel, 10_000, 0), rng.standard_normal((11, 10_000))
    return {
        _PEAK: lambda: _multiply_add()(values=np.ones(_CHAINS * LANES), rounds=_ROUNDS),
        "`paper` currents and POD, pr7": lambda: paper.current_modes(channel, grid, cells, 3, 0),
        "`paper` CMI": lambda: Estimators(points[8:], 5).cmi(points[:8]),
        "`precision`, pr7": lambda: ionsight.score("pr7", workers=1),
        "`precision`, pr7, wang1997": lambda: ionsight.score("pr7", model="wang1997", workers=1),
        "tnnp2004 pacing": lambda: ionsight.population(cells=64, beats=30, workers=1),
    }


def _count_operations(cache: str) -> dict[str, float]:
    """For a process of its own, since the counting kernels must never be timed or kept."""
    os.environ["IONSIGHT_CACHE_DIR"] = cache
    counter, compile_as_usual = np.zeros(1, np.int64), machine.machine_code
    machine.machine_code = lambda code, cpu: compile_as_usual(_counted(code, counter), cpu)
    counts = {}
    for name, work in _workloads().items():
        work()  # what a first call sets up is not timed either
        counter[0] = 0
        work()
        counts[name] = counter[0] / 2
    return counts


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as cache, get_context("spawn").Pool(1) as pool:
        counts = pool.apply(_count_operations, [cache])
    assert counts[_PEAK] == 2 * _CHAINS * LANES * _ROUNDS
    with one_core():
        rates = {name: counts[name] / seconds(work) / 1e9 for name, work in _workloads().items()}
    peak = rates.pop(_PEAK)
    yield Measurement(_PEAK, peak, "Gflop/s")
    for name, rate in rates.items():
        yield Measurement(name, 100 * rate / peak, "% of peak", detail=f"{rate:.0f} Gflop/s")
