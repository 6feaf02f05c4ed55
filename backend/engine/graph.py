"""Expression graphs. Equal expressions are one node, and constants fold as the graph is built."""

import math
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np

# Every operation, with its meaning. Division is a product with "reciprocal", which gets shared.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "reciprocal": lambda x: np.divide(1.0, x),
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "less": np.less,
    "less_equal": np.less_equal,
    "equal": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "select": np.where,
}
_COMMUTATIVE = {"add", "mul", "equal", "and", "or"}

Operand: TypeAlias = "Node | float"


class Node:
    """An operation on other nodes, a symbol or a constant. Compare nodes with `is`.

    `digest` depends on the expression alone, so it is the same in every process.
    """

    __slots__ = ("__weakref__", "args", "digest", "name", "op", "value")
    __array_ufunc__ = None  # a NumPy scalar on the left defers to our operators

    def __init__(
        self, op: str, args: tuple["Node", ...], name: str, value: float | None, digest: bytes
    ) -> None:
        self.op, self.args, self.name, self.value, self.digest = op, args, name, value, digest

    def __repr__(self) -> str:
        return f"<{self.op} {self.name or self.digest.hex()[:6]}>"

    def __bool__(self) -> bool:
        raise TypeError("A node has no truth value until it is evaluated; use select().")

    def __add__(self, other: Operand) -> "Node":
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> "Node":
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> "Node":
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> "Node":
        return apply("mul", self, other)

    def __truediv__(self, other: Operand) -> "Node":
        return self * apply("reciprocal", other)

    def __rtruediv__(self, other: Operand) -> "Node":
        return apply("reciprocal", self) * other

    def __pow__(self, other: Operand) -> "Node":
        return apply("pow", self, other)

    def __neg__(self) -> "Node":
        return apply("neg", self)

    def __abs__(self) -> "Node":
        return apply("abs", self)

    def __lt__(self, other: Operand) -> "Node":
        return apply("less", self, other)

    def __le__(self, other: Operand) -> "Node":
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> "Node":
        return apply("less", other, self)

    def __ge__(self, other: Operand) -> "Node":
        return apply("less_equal", other, self)

    def __and__(self, other: "Node") -> "Node":
        return apply("and", self, other)

    def __or__(self, other: "Node") -> "Node":
        return apply("or", self, other)

    def __invert__(self) -> "Node":
        return apply("not", self)

    __radd__ = __add__
    __rmul__ = __mul__


_nodes: weakref.WeakValueDictionary[bytes, Node] = weakref.WeakValueDictionary()
_nodes_lock = threading.Lock()


def _intern(op: str, args: tuple[Node, ...], name: str = "", value: float | None = None) -> Node:
    identity = b"".join([f"{op}:{name}".encode(), *[arg.digest for arg in args]])
    digest = blake2b(identity, digest_size=16).digest()
    with _nodes_lock:
        node = _nodes.get(digest)
        if node is None:
            node = _nodes[digest] = Node(op, args, name, value, digest)
    return node


def symbol(name: str) -> Node:
    return _intern("symbol", (), name)


def constant(value: float) -> Node:
    return _constant(float(value) + 0.0)  # one zero, not two


@lru_cache(maxsize=2048)
def _constant(value: float) -> Node:
    return _intern("constant", (), repr(value), value)


def as_node(operand: Operand) -> Node:
    return operand if isinstance(operand, Node) else constant(operand)


ZERO, ONE = constant(0), constant(1)


def apply(op: str, *operands: Operand) -> Node:
    args = tuple(map(as_node, operands))
    if None not in [arg.value for arg in args]:
        with np.errstate(all="ignore"):
            return constant(OPERATIONS[op](*[arg.value for arg in args]))
    if op in _COMMUTATIVE:  # a constant first, then an order that every process shares
        a, b = args
        args = (b, a) if (b.value is None, b.digest) < (a.value is None, a.digest) else args
    simpler = _simplify(op, *args)
    return _intern(op, args) if simpler is None else simpler


def _simplify(op: str, a: Node, b: Node = ZERO, c: Node = ZERO) -> Node | None:
    match op:
        case "add" if a is ZERO:
            return b
        case "add" if b.op == "neg":
            return a - b.args[0]
        case "add" if a.op == "neg":
            return b - a.args[0]
        case "sub" if b is ZERO:
            return a
        case "sub" if a is ZERO:
            return -b
        case "sub" if a is b:
            return ZERO
        case "sub" if b.op == "neg":
            return a + b.args[0]
        case "mul" if a.value in (0, 1, -1):
            return ZERO if a is ZERO else b if a is ONE else -b
        case "mul" if a.value is not None and b.op == "mul" and b.args[0].value is not None:
            return (a * b.args[0]) * b.args[1]
        case "mul" if b.op == "neg":
            return -a * b.args[0] if a.value is not None else -(a * b.args[0])
        case "mul" if a.op == "neg":
            return -(a.args[0] * b)
        case "neg" | "reciprocal" | "not" if a.op == op:
            return a.args[0]
        case "neg" if a.op == "mul" and a.args[0].value is not None:
            return -a.args[0] * a.args[1]
        case "pow" if b.value is not None:
            return _constant_power(a, b.value)
        case "pow" if a.value is not None and a.value > 0:
            return exp(math.log(a.value) * b)
        case "and" if a.value is not None:
            return b if a.value else ZERO
        case "or" if a.value is not None:
            return ONE if a.value else b
        case "select" if a.value is not None or b is c:
            return b if a.value else c
    return None


def _constant_power(base: Node, exponent: float) -> Node | None:
    """Whole and half powers need no logarithm, and whole ones take a negative base."""
    if not (2 * exponent).is_integer() or abs(exponent) > 64:
        return None
    if exponent < 0:
        return 1 / base**-exponent
    if exponent <= 1:
        return {0: ONE, 0.5: apply("sqrt", base), 1: base}[exponent]
    if exponent % 2:
        return base ** (exponent - 1) * base
    return base ** (exponent / 2) * base ** (exponent / 2)


def exp(x: Operand) -> Node:
    return apply("exp", x)


def log(x: Operand) -> Node:
    return apply("log", x)


def select(condition: Node, if_true: Operand, if_false: Operand) -> Node:
    return apply("select", condition, if_true, if_false)


def total(terms: Iterable[Operand]) -> Node:
    return as_node(sum(terms, ZERO))


def in_order(outputs: Iterable[Node], known: Mapping[Node, Any] | None = None) -> list[Node]:
    """Each node that the outputs need, after its arguments, stopping short of `known` nodes."""
    known = known or {}
    ordered: list[Node] = []
    seen: set[Node] = set()
    stack = [(node, False) for node in reversed(list(outputs))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            ordered.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return ordered


def symbols_in(outputs: Iterable[Node]) -> set[Node]:
    return {node for node in in_order(outputs) if node.op == "symbol"}


def substitute(outputs: Sequence[Node], replacements: Mapping[Node, Operand]) -> list[Node]:
    """The outputs with all replacements made at once. Any node may be replaced."""
    new = {old: as_node(operand) for old, operand in replacements.items()}
    for node in in_order(outputs, new):
        args = tuple(new[arg] for arg in node.args)
        new[node] = node if args == node.args else apply(node.op, *args)
    return [new[node] for node in outputs]


def invariants(outputs: Sequence[Node], varying: Iterable[Node]) -> list[Node]:
    """The nodes that do not depend on `varying`, so that a loop can compute them beforehand."""
    changing = dict.fromkeys(varying)
    steady = []
    for node in in_order(outputs, changing):
        if any(arg in changing for arg in node.args):
            changing[node] = None
        else:
            steady.append(node)
    return steady


def known_from(outputs: Sequence[Node], known: Iterable[Node]) -> list[Node]:
    """The parts of these graphs that need no other symbol."""
    return invariants(outputs, symbols_in(outputs).difference(known))


def evaluate(outputs: Sequence[Node], inputs: Mapping[Node, Any]) -> list[Any]:
    """Interpret the graph with NumPy: for looking at a model, where compiling would not pay."""
    values = dict(inputs)
    with np.errstate(all="ignore"):
        for node in in_order(outputs, values):
            if node.op == "symbol":
                raise KeyError(f"{node.name} has no value")
            args = [values[arg] for arg in node.args]
            values[node] = OPERATIONS[node.op](*args) if args else node.value
    return [values[node] for node in outputs]
