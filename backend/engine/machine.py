"""LLVM code to machine code, and machine code into this process. Only this module uses llvmlite."""

import os
import subprocess
import sys
from functools import cache

import llvmlite
import llvmlite.binding as llvm

from backend.errors import InputError

_TRY_PROCESSOR = """
import sys, llvmlite.binding as llvm
llvm.initialize_native_target(), llvm.initialize_native_asmprinter()
machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(sys.argv[1])
machine.emit_object(llvm.parse_assembly("define void @nothing() { ret void }"))
"""


@cache
def target() -> tuple[str, str, str, str]:
    """IONSIGHT_CPU names an LLVM processor, such as x86-64-v2, to use in place of the host's."""
    llvm.check_jit_execution()  # where a policy forbids it, the first call would crash instead
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if cpu := os.environ.get("IONSIGHT_CPU"):
        _require_known(cpu)
    features = "" if cpu else llvm.get_host_cpu_features().flatten()
    cpu = cpu or llvm.get_host_cpu_name()
    return llvm.get_process_triple(), cpu, features, llvmlite.__version__


def _require_known(cpu: str) -> None:
    """LLVM gives no list of its processors, and ends the process that names a wrong one."""
    tried = subprocess.run([sys.executable, "-P", "-c", _TRY_PROCESSOR, cpu], capture_output=True)
    if tried.returncode or b"not a recognized processor" in tried.stderr:
        raise InputError(
            f"IONSIGHT_CPU is '{cpu}', which LLVM does not know as a 64-bit processor of this "
            "kind. Give a name such as x86-64-v2, or unset it."
        )


def best_lanes() -> int:
    """Doubles in a vector: a register of AVX-512 or AVX2, or two of NEON."""
    _, cpu, features, _ = target()
    return 8 if "+avx512f" in features or cpu == "x86-64-v4" else 4


def target_machine() -> llvm.TargetMachine:
    triple, cpu, features, _ = target()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=2, jit=True)


def machine_code(assembly: str, machine: llvm.TargetMachine) -> bytes:
    """Graphs arrive simplified, so the optimiser only has to put variables in registers."""
    # LLVM's global context would keep every kernel's constants for good.
    with llvm.create_context() as context, llvm.parse_assembly(assembly, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_dead_code_elimination_pass()
        passes.add_loop_rotate_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        return machine.emit_object(module)


class LoadedFunction:
    """A function of an object file. Its `address` is good for as long as this object lives."""

    def __init__(self, code: bytes, name: str) -> None:
        # The engine takes over its target machine, so that cannot be shared.
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(name)
