"""Loading, keeping and calling kernels."""

import subprocess
import sys


def test_llvm_is_not_loaded_until_a_kernel_is_needed():
    script = "import sys, backend.cells.population; assert 'llvmlite' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
