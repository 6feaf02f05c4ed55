"""A pytest plugin that keeps the LLVM code of each kernel that is compiled, in $KERNEL_FOLDER."""

import os
import re
from pathlib import Path

from backend.engine import machine


def pytest_configure():
    compile_kernel = machine.machine_code

    def keep(assembly, processor):
        path = Path(os.environ["KERNEL_FOLDER"], re.search(r"define void @(\w+)", assembly)[1])
        if not path.exists():
            path.write_text(assembly)
        return compile_kernel(assembly, processor)

    machine.machine_code = keep
