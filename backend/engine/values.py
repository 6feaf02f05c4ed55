"""Typed scalars and vectors whose operators write LLVM instructions."""

import struct
from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

# Element types, as LLVM spells them.
F64, F32, I64, I32, BOOL = "double", "float", "i64", "i32", "i1"
BITS = {F64: 64, F32: 32, I64: 64, I32: 32, BOOL: 1}

Operand: TypeAlias = "Value | float"


class Code:
    """The instructions of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}

    def emit(self, instruction: str, element: str, lanes: int) -> "Value":
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, name, element, lanes)

    def constant(self, number: float | Sequence[float], element: str, lanes: int = 0) -> "Value":
        """A scalar if `lanes` is 0. A list of numbers gives each lane its own."""
        if isinstance(number, Sequence):
            items = ", ".join(self.constant(item, element).typed for item in number)
            return Value(self, f"<{items}>", element, len(number))
        if element in (F64, F32):
            rounded = struct.unpack("f", struct.pack("f", number))[0] if element == F32 else number
            text = "0x" + struct.pack(">d", rounded).hex()
        else:
            text = str(int(number))
        return Value(self, f"splat ({element} {text})" if lanes else text, element, lanes)


class Value(Struct, eq=False):
    """A scalar (`lanes` is 0) or a vector. Scalars and numbers spread to meet a vector."""

    code: Code
    name: str
    element: str
    lanes: int

    __array_ufunc__ = None  # a NumPy scalar on the left defers to our operators

    @property
    def type(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def typed(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def is_float(self) -> bool:
        return self.element in (F64, F32)

    def __bool__(self) -> bool:
        raise TypeError("A kernel value is known only at run time; use select() or when().")

    def like(self, operand: Operand) -> "Value":
        if not isinstance(operand, Value):
            return self.code.constant(operand, self.element, self.lanes)
        return operand if operand.lanes else operand.spread(self.lanes)

    def _paired(self, other: Operand) -> tuple["Value", "Value"]:
        other = self.like(other)
        return other.like(self), other

    def _binary(self, for_floats: str, for_integers: str, other: Operand) -> "Value":
        a, b = self._paired(other)
        op = f"{for_floats} contract" if a.is_float else for_integers
        return self.code.emit(f"{op} {a.typed}, {b.name}", a.element, a.lanes)

    def _compare(self, for_floats: str, for_integers: str, other: Operand) -> "Value":
        a, b = self._paired(other)
        op = f"fcmp {for_floats}" if a.is_float else f"icmp {for_integers}"
        return self.code.emit(f"{op} {a.typed}, {b.name}", BOOL, a.lanes)

    def __add__(self, other: Operand) -> "Value":
        return self._binary("fadd", "add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self._binary("fsub", "sub", other)

    def __rsub__(self, other: Operand) -> "Value":
        return self.like(other) - self

    def __mul__(self, other: Operand) -> "Value":
        return self._binary("fmul", "mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self._binary("fdiv", "sdiv", other)

    def __rtruediv__(self, other: Operand) -> "Value":
        return self.like(other) / self

    def __and__(self, other: Operand) -> "Value":
        return self._binary("", "and", other)

    def __or__(self, other: Operand) -> "Value":
        return self._binary("", "or", other)

    def __xor__(self, other: Operand) -> "Value":
        return self._binary("", "xor", other)

    def __lshift__(self, other: Operand) -> "Value":
        return self._binary("", "shl", other)

    def __rshift__(self, other: Operand) -> "Value":
        return self._binary("", "lshr", other)

    __radd__ = __add__
    __rmul__ = __mul__
    __floordiv__ = __truediv__  # for integers that are not negative

    def __invert__(self) -> "Value":
        return self ^ -1

    def __neg__(self) -> "Value":
        if not self.is_float:
            return 0 - self
        return self.code.emit(f"fneg contract {self.typed}", self.element, self.lanes)

    def __abs__(self) -> "Value":
        return self.intrinsic("fabs")

    def __lt__(self, other: Operand) -> "Value":
        return self._compare("olt", "slt", other)

    def __le__(self, other: Operand) -> "Value":
        return self._compare("ole", "sle", other)

    def __gt__(self, other: Operand) -> "Value":
        return self._compare("ogt", "sgt", other)

    def __ge__(self, other: Operand) -> "Value":
        return self._compare("oge", "sge", other)

    def equals(self, other: Operand) -> "Value":
        return self._compare("oeq", "eq", other)

    def select(self, if_true: Operand, if_false: Operand) -> "Value":
        """Choose by this condition. Two plain numbers give doubles."""
        typed = [branch for branch in (if_true, if_false) if isinstance(branch, Value)]
        lanes = max(value.lanes for value in (self, *typed))
        model = Value(self.code, "", typed[0].element if typed else F64, lanes)
        branches = f"{model.like(if_true).typed}, {model.like(if_false).typed}"
        return self.code.emit(f"select {self.typed}, {branches}", model.element, lanes)

    def at_most(self, bound: Operand) -> "Value":
        """The minimum, as one instruction. A NaN here stays; a NaN bound is ignored."""
        a, b = self._paired(bound)
        return (b < a).select(b, a)

    def at_least(self, bound: Operand) -> "Value":
        a, b = self._paired(bound)
        return (b > a).select(b, a)

    def intrinsic(self, name: str, *more: "Value", scalar_result: bool = False) -> "Value":
        """Call `llvm.<name>`, such as sqrt, floor or fmuladd."""
        result = Value(self.code, "", self.element, 0 if scalar_result else self.lanes)
        vector = f"v{self.lanes}" if self.lanes else ""
        function = f"@llvm.{name}.{vector}{'f' if self.is_float else 'i'}{BITS[self.element]}"
        types = ", ".join(arg.type for arg in (self, *more))
        self.code.declarations[f"declare {result.type} {function}({types})"] = None
        args = ", ".join(arg.typed for arg in (self, *more))
        return self.code.emit(f"call {result.type} {function}({args})", self.element, result.lanes)

    def to(self, element: str) -> "Value":
        """Convert each lane. A condition becomes 0 or 1; a float is cut towards zero."""
        result = Value(self.code, "", element, self.lanes)
        wider = BITS[element] > BITS[self.element]
        if element == self.element:
            return self
        if self.element == BOOL:
            op = "uitofp" if result.is_float else "zext"
        elif self.is_float:
            op = ("fpext" if wider else "fptrunc") if result.is_float else "fptosi"
        else:
            op = "sitofp" if result.is_float else "sext" if wider else "trunc"
        return self.code.emit(f"{op} {self.typed} to {result.type}", element, self.lanes)

    def bits_as(self, element: str) -> "Value":
        result = Value(self.code, "", element, self.lanes)
        return self.code.emit(f"bitcast {self.typed} to {result.type}", element, self.lanes)

    def spread(self, lanes: int) -> "Value":
        if not lanes:
            return self
        return Value(self.code, "poison", self.element, 1).with_lane(0, self).shuffle([0] * lanes)

    def shuffle(self, lanes: Sequence[int], second: "Value | None" = None) -> "Value":
        """A vector of the given lanes; those of `second` are numbered after this one's."""
        other = second.typed if second is not None else f"{self.type} poison"
        mask = self.code.constant(list(lanes), I32).typed
        instruction = f"shufflevector {self.typed}, {other}, {mask}"
        return self.code.emit(instruction, self.element, len(lanes))

    def lane(self, index: "Value | int") -> "Value":
        position = self.code.constant(0, I64).like(index).typed
        return self.code.emit(f"extractelement {self.typed}, {position}", self.element, 0)

    def with_lane(self, index: "Value | int", item: "Value") -> "Value":
        position = self.code.constant(0, I64).like(index).typed
        instruction = f"insertelement {self.typed}, {item.typed}, {position}"
        return self.code.emit(instruction, self.element, self.lanes)

    def any(self) -> "Value":
        return self.intrinsic("vector.reduce.or", scalar_result=True)

    def mask_bits(self) -> "Value":
        """A vector of conditions as an integer, with lane 0 in the lowest bit."""
        packed = self.code.emit(f"bitcast {self.typed} to i{self.lanes}", f"i{self.lanes}", 0)
        return self.code.emit(f"zext {packed.typed} to i64", I64, 0)

    def lowest_set_bit(self) -> "Value":
        return self.intrinsic("cttz", self.code.constant(1, BOOL))
