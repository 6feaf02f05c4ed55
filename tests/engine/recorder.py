"""A pytest plugin that keeps the LLVM code of each kernel that is compiled, in $KERNEL_FOLDER."""

import os
import re
from pathlib import Path

from backend.engine import kernels


def pytest_configure():
    compile_kernel = kernels.machine_code

    def keep(assembly, machine):
        path = Path(os.environ["KERNEL_FOLDER"], re.search(r"define void @(\w+)", assembly)[1])
        if not path.exists():
            path.write_text(assembly)
        return compile_kernel(assembly, machine)

    kernels.machine_code = keep
