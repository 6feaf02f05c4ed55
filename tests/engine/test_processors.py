"""The kernels on other processors: an x86 with neither AVX nor FMA, and ARM64."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from backend.engine.machine import machine_code

TESTS = Path(__file__).parents[1]
NUMERICAL_TESTS = {
    "engine/test_compiler.py": [
        "test_exp_and_log_keep_their_digits",
        "test_special_values_of_log_and_pow",
        "test_compiled_code_equals_numpy",
    ],
    "engine/test_tabulation.py": ["test_values_and_slopes_equal_those_of_the_formulas[4]"],
    "clamp/test_simulation.py": [
        "test_sensitivities_equal_differences[herg]",
        "test_sensitivities_equal_differences[wang1997]",
        "test_single_precision_follows_every_cell_of_a_wide_prior[wang1997]",
    ],
    "information/test_estimators.py": ["test_equal_to_a_direct_count"],
    "information/test_scores.py": ["test_covariance_equals_that_from_every_sample[herg-noise0]"],
    "cells/test_populations.py": [
        "test_edited_searches_find_the_exact_answers_of_a_passive_cell",
        "test_cvode_finishes_a_cell_that_the_lanes_give_up_on",
    ],
    "cells/test_accuracy.py": ["test_the_last_beat_follows_the_reference[lr1991]"],
    "fitting/test_fitter.py": ["test_a_noise_free_recording_gives_its_cell_back"],
    "search/test_gradient.py": [
        "test_the_gradient_is_that_of_differences_in_every_level_and_duration[gates]",
        "test_the_descent_finds_the_floor_of_rosenbrocks_valley_and_avoids_nan",
    ],
}
# What a kernel may call. Every process has these, so none is left unresolved at loading.
C_LIBRARY = {"sin", "cos", "sincos", "tan", "asin", "acos", "atan", "memcpy", "memmove", "memset"}


@pytest.fixture(scope="module")
def plain_processor(tmp_path_factory):
    """How the numerical tests ended there, and the folder of the kernels that they compiled."""
    folder = tmp_path_factory.mktemp("kernels")
    chosen = [
        f"{TESTS / file}::{name}" for file, names in NUMERICAL_TESTS.items() for name in names
    ]
    settings = {
        "IONSIGHT_CPU": "x86-64-v2" if platform.machine() in ("x86_64", "AMD64") else "generic",
        "IONSIGHT_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        "KERNEL_FOLDER": str(folder),
    }
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "tests.engine.recorder", *chosen],
        cwd=TESTS.parent,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    return ran, folder


def test_the_numbers_hold_without_avx_or_fma(plain_processor):
    ran, _ = plain_processor
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_every_kind_of_kernel_compiles_for_arm64(plain_processor):
    sources = "".join(path.read_text("utf-8") for path in (TESTS.parent / "backend").rglob("*.py"))
    kinds = re.findall(r"^@kernel\ndef (\w+)", sources, re.MULTILINE)
    assert kinds
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine(opt=2, jit=True)
    for kind in kinds:
        elf = machine_code((plain_processor[1] / kind).read_text(), machine)
        assert int.from_bytes(elf[18:20], "little") == 183  # EM_AARCH64
        sections = llvm.ObjectFileRef.from_data(elf).sections()
        names = next(part.data() for part in sections if part.name() == b".strtab").decode()
        assert {name for name in names.split("\0") if name.isidentifier()} - C_LIBRARY == {kind}
