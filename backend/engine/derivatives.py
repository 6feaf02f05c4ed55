"""Symbolic derivatives of a graph, forward and reverse, from one table of rules."""

from collections.abc import Callable, Mapping, Sequence

from backend.engine.graph import ONE, ZERO, Node, Operand, apply, as_node, in_order, log, select

# For each operation: its partial derivative by each argument, given its result and arguments.
_PARTIALS: dict[str, Callable[..., tuple[Operand, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "sub": lambda y, a, b: (1, -1),
    "mul": lambda y, a, b: (b, a),
    "neg": lambda y, a: (-1,),
    "reciprocal": lambda y, a: (-(y * y),),
    "pow": lambda y, a, b: (b * _per_base(y, a), select(a > 0, y * log(a), 0)),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "sqrt": lambda y, a: (0.5 / y,),
    "abs": lambda y, a: (select(a < 0, -1, 1),),
    "sin": lambda y, a: (apply("cos", a),),
    "cos": lambda y, a: (-apply("sin", a),),
    "tan": lambda y, a: (1 + y * y,),
    "asin": lambda y, a: ((1 - a * a) ** -0.5,),
    "acos": lambda y, a: (-((1 - a * a) ** -0.5),),
    "atan": lambda y, a: (1 / (1 + a * a),),
}


def _per_base(power: Node, base: Node) -> Node:
    return select(apply("equal", base, 0), 0, power / base)


def tangents(
    outputs: Sequence[Node], directions: Sequence[Mapping[Node, Operand]]
) -> list[list[Node]]:
    """Forward mode: for each direction (a rate of change of some nodes), the outputs' rates."""
    rates: dict[Node, dict[int, Node]] = {}
    for index, direction in enumerate(directions):
        for node, rate in direction.items():
            rates.setdefault(node, {})[index] = as_node(rate)
    for node in in_order(outputs, rates):
        inner = [rates[arg] for arg in node.args]
        rates[node] = rate_of = {}
        if node.op == "select":  # the branch not taken may be infinite, so never multiply it by 0
            for index in sorted(inner[1] | inner[2]):
                branches = inner[1].get(index, ZERO), inner[2].get(index, ZERO)
                rate_of[index] = select(node.args[0], *branches)
        elif node.op in _PARTIALS and any(inner):
            for partial, of_arg in zip(_PARTIALS[node.op](node, *node.args), inner, strict=True):
                for index, rate in of_arg.items():
                    rate_of[index] = rate_of.get(index, ZERO) + rate * partial
    return [[rates[node].get(index, ZERO) for node in outputs] for index in range(len(directions))]


def differentiate(outputs: Sequence[Node], by: Node) -> list[Node]:
    return tangents(outputs, [{by: ONE}])[0]


def jacobian(
    outputs: Sequence[Node],
    inputs: Sequence[Node],
    chained: Mapping[Node, Mapping[Node, Node]] | None = None,
) -> dict[tuple[int, int], Node]:
    """The entries, by (output, input), that are not identically zero.

    `chained` gives, for an input, the symbols that change with it and their derivatives by it.
    """
    columns = tangents(outputs, [{node: ONE, **(chained or {}).get(node, {})} for node in inputs])
    return {
        (row, column): entry
        for column, entries in enumerate(columns)
        for row, entry in enumerate(entries)
        if entry is not ZERO
    }


def adjoints(
    outputs: Sequence[Node], weights: Sequence[Operand], inputs: Sequence[Node]
) -> list[Node]:
    """Reverse mode: the gradient of Σ weight · output by the inputs, with the weights held.

    Both branches of a select must be finite.
    """
    pull: dict[Node, Node] = {}
    for node, weight in zip(outputs, weights, strict=True):
        pull[node] = pull.get(node, ZERO) + weight
    for node in reversed(in_order(outputs, dict.fromkeys(inputs))):
        weight = pull.get(node, ZERO)
        if node.op == "select":
            shares = [ZERO, select(node.args[0], weight, 0), select(node.args[0], 0, weight)]
        elif node.op in _PARTIALS:
            shares = [weight * partial for partial in _PARTIALS[node.op](node, *node.args)]
        else:
            continue
        for arg, share in zip(node.args, shares, strict=True):
            pull[arg] = pull.get(arg, ZERO) + share
    return [pull.get(node, ZERO) for node in inputs]
