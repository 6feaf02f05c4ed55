"""Write a kernel in Python: arguments, memory, loops and branches, and graphs as vector code."""

import itertools
import operator
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager

import numpy as np
from msgspec import Struct

from backend.engine import elementary, graph
from backend.engine.graph import Node
from backend.engine.values import BITS, F64, I64, Code, Operand, Value

LANES = 8  # cells in a vector; LLVM splits it where registers are narrower

_OPERATORS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "reciprocal": lambda x: 1.0 / x,
    "abs": abs,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": Value.equals,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "select": Value.select,
}
_APPROXIMATED: dict[str, Callable[..., Value]] = {
    "log": elementary.log,
    "pow": elementary.power,
}


class Memory(Struct, frozen=True):
    """A flat array. Indices count elements, and nothing checks them."""

    code: Code
    name: str
    element: str

    def at(self, index: Value | int) -> "Memory":
        offset = self.code.constant(0, I64).like(index).typed
        address = self.code.emit(f"getelementptr {self.element}, ptr {self.name}, {offset}", "", 0)
        return Memory(self.code, address.name, self.element)

    def load(self, index: Value | int, lanes: int = 0) -> Value:
        kind = Value(self.code, "", self.element, lanes).type
        return self.code.emit(f"load {kind}, {self._address(index)}", self.element, lanes)

    def __getitem__(self, index: Value | int) -> Value:
        return self.load(index)

    def __setitem__(self, index: Value | int, item: Operand) -> None:
        """Store a scalar, or a vector's lanes from `index` on, converted to this array's type."""
        value = self.code.constant(0, self.element).like(item).to(self.element)
        address = self._address(index)
        self.code.lines.append(f"store {value.typed}, {address}")

    def gain(self, index: Value | int, amount: Value) -> None:
        self[index] = self.load(index, amount.lanes) + amount

    def store_each(self, vectors: Sequence[Value]) -> None:
        for n, vector in enumerate(vectors):
            self[n * vector.lanes] = vector

    def prefetch(self, index: Value | int) -> None:
        """Start to bring an element into the cache. It may lie outside the array."""
        self.code.declarations["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
        call = f"call void @llvm.prefetch.p0(ptr {self.at(index).name}, i32 0, i32 3, i32 1)"
        self.code.lines.append(call)

    def _address(self, index: Value | int) -> str:
        return f"ptr {self.at(index).name}, align {BITS[self.element] // 8}"


class Variable(Struct, frozen=True):
    """A value that changes in a loop or a branch. It lives in a register where it can."""

    slot: Value

    @property
    def value(self) -> Value:
        slot = self.slot
        return slot.code.emit(f"load {slot.type}, ptr {slot.name}", slot.element, slot.lanes)

    def set(self, operand: Operand) -> None:
        value = self.slot.like(operand)
        self.slot.code.lines.append(f"store {value.typed}, ptr {self.slot.name}")


class Row(Struct, frozen=True):
    """A vector variable that is kept in memory, so that one lane can be changed alone."""

    memory: Memory
    lanes: int

    @property
    def value(self) -> Value:
        return self.memory.load(0, self.lanes)

    def set(self, value: Value) -> None:
        self.memory[0] = value

    def __getitem__(self, lane: Value) -> Value:
        return self.memory[lane]

    def __setitem__(self, lane: Value, item: Operand) -> None:
        self.memory[lane] = item


class Builder(Code):
    """One kernel. A value made inside a loop or branch leaves it only through a Variable."""

    def __init__(self, best_lanes: int = LANES) -> None:
        super().__init__()
        self.best_lanes = best_lanes  # on this processor, for a kernel that is short of registers
        self.arguments: list[tuple[str, str, bool]] = []  # name, element, whether an array
        self.real = F64  # the type of a graph's values
        self.digits = elementary.FULL_DIGITS  # of exp, log and pow in graphs
        self.reach = elementary.FULL_REACH  # of exp in graphs
        self._allocations: list[str] = []
        self._labels = (f"block{number}" for number in itertools.count())

    def array(self, name: str, element: str = F64) -> Memory:
        """An array argument. It must not overlap another that the kernel writes."""
        self.arguments.append((name, element, True))
        return Memory(self, f"%arg.{name}", element)

    def scalar(self, name: str, element: str = I64) -> Value:
        self.arguments.append((name, element, False))
        return Value(self, f"%arg.{name}", element, 0)

    def scratch(self, length: int, element: str = F64) -> Memory:
        """A small array on the stack."""
        return Memory(self, self._allocate(f"[{length} x {element}], align 64"), element)

    def constants(self, numbers: np.ndarray) -> Memory:
        """An array of doubles that is part of the kernel, and so is cached with it."""
        name, content = f"@constants{len(self.declarations)}", numbers.astype(float).tobytes()
        escaped = "\\" + content.hex("\\") if content else ""
        definition = f'{name} = private constant [{len(content)} x i8] c"{escaped}", align 64'
        self.declarations[definition] = None
        return Memory(self, name, F64)

    def row(self, lanes: int, element: str = F64) -> Row:
        return Row(self.scratch(lanes, element), lanes)

    def variable(self, initial: Value | int) -> Variable:
        value = self.constant(0, I64).like(initial)
        variable = Variable(Value(self, self._allocate(value.type), value.element, value.lanes))
        variable.set(value)
        return variable

    def _allocate(self, kind: str) -> str:
        name = f"%slot{len(self._allocations)}"
        self._allocations.append(f"{name} = alloca {kind}")
        return name

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        body, after = next(self._labels), next(self._labels)
        self.lines += [f"br {condition.typed}, label %{body}, label %{after}", f"{body}:"]
        yield
        self.lines += [f"br label %{after}", f"{after}:"]

    @contextmanager
    def while_(self, condition: Callable[[], Value]) -> Iterator[None]:
        head, body, after = next(self._labels), next(self._labels), next(self._labels)
        self.lines += [f"br label %{head}", f"{head}:"]
        test = condition()
        self.lines += [f"br {test.typed}, label %{body}, label %{after}", f"{body}:"]
        yield
        self.lines += [f"br label %{head}", f"{after}:"]

    @contextmanager
    def loop(self, start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """As `for index in range(start, stop, step)`."""
        counter = self.variable(start)
        with self.while_(lambda: counter.value < stop if step > 0 else counter.value > stop):
            index = counter.value
            yield index
            counter.set(index + step)

    @contextmanager
    def each_lane(self, condition: Value) -> Iterator[Value]:
        """Loop over the lanes in which a condition holds."""
        bits = self.variable(condition.mask_bits())
        with self.while_(lambda: ~bits.value.equals(0)):
            yield bits.value.lowest_set_bit()
            bits.set(bits.value & (bits.value - 1))

    def clear(self, memory: Memory, length: int, lanes: int = LANES) -> None:
        with self.loop(0, length, lanes) as index:
            memory[index] = self.constant(0, memory.element, lanes)

    def hoist(
        self, outputs: Sequence[Node], scope: MutableMapping[Node, Value], lanes: int = LANES
    ) -> None:
        """Compute the parts of these graphs that need no symbol beyond those in `scope`."""
        self.evaluate(graph.known_from(outputs, scope), scope, lanes)

    def evaluate(
        self, outputs: Sequence[Node], scope: MutableMapping[Node, Value], lanes: int = LANES
    ) -> list[Value]:
        """Compute graph nodes from the values in `scope`, which gains all that is computed.

        Inside a loop or branch, pass a copy of the scope. A symbol's value may be a scalar.
        """
        for node in graph.in_order(outputs, scope):
            args = [scope[arg] for arg in node.args]
            if node.value is not None:
                scope[node] = self.constant(node.value, self.real, lanes)
            elif node.op == "symbol":
                raise KeyError(f"{node.name} has no value")
            elif node.op == "exp":
                scope[node] = elementary.exp(args[0], self.digits, self.reach)
            elif node.op in _APPROXIMATED:
                doubles = (arg.to(F64) for arg in args)
                scope[node] = _APPROXIMATED[node.op](*doubles, self.digits).to(self.real)
            elif node.op in _OPERATORS:
                scope[node] = _OPERATORS[node.op](*args)
            else:
                scope[node] = args[0].intrinsic(node.op)
        values = [scope[node] for node in outputs]
        return [value if value.lanes else value.spread(lanes) for value in values]

    def assembly(self, name: str) -> str:
        arguments = ", ".join(
            f"{'ptr noalias' if is_array else element} %arg.{argument}"
            for argument, element, is_array in self.arguments
        )
        return "\n".join([
            *self.declarations,
            f"define void @{name}({arguments}) #0 {{",
            *self._allocations,
            *self.lines,
            "ret void\n}",
            'attributes #0 = { nounwind "prefer-vector-width"="512" }',
        ])  # fmt: skip
