"""Turn torch code into an ONNX graph, by running it once on a symbol that writes down what is done to it.

torch's own exporters take seconds to minutes for this, and patch torch for all threads while they do.
A network that uses a further operation needs a further line in `Symbol` or `_FUNCTIONS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import onnx
import torch
from numpy.typing import NDArray
from onnx import helper
from torch import Tensor
from torch.nn import functional

from earwitness_worker.tagging.backbones.transformer import HEAD_SIZE, attend

Array = NDArray[Any]
Linear = Callable[["Symbol", Tensor, Tensor], "Symbol"]
INPUT = "input"
FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators


@dataclass
class Graph:
    linear: Linear  # writes a linear layer, and so decides the arithmetic
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)
    borrowed: dict[str, Array] = field(default_factory=dict)  # torch's memory, given to each run uncopied
    outputs: list[str] = field(default_factory=list)

    def add(self, operator: str, *inputs: object, **attributes: Any) -> "Symbol":
        return self.add_many(1, operator, *inputs, **attributes)[0]

    def add_many(self, count: int, operator: str, *inputs: object, **attributes: Any) -> list["Symbol"]:
        names = [f"{operator}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(operator, list(map(self._name, inputs)), names, **attributes))
        return [Symbol(self, name) for name in names]

    def borrow(self, tensor: Tensor) -> "Symbol":
        name = f"borrowed_{len(self.borrowed)}"
        self.borrowed[name] = tensor.detach().contiguous().numpy()
        return Symbol(self, name)

    def _name(self, value: object) -> str:
        if value is None or isinstance(value, Symbol):
            return value.name if value else ""
        name = f"constant_{len(self.constants)}"
        self.constants[name] = torch.as_tensor(value).detach().contiguous().numpy()
        return name


@dataclass(frozen=True, eq=False)
class Symbol:
    """Stands for a tensor of any shape."""

    graph: Graph
    name: str

    def then(self, operator: str, *others: object, **attributes: Any) -> "Symbol":
        return self.graph.add(operator, self, *others, **attributes)

    def __add__(self, other: object) -> "Symbol":
        return self.then("Add", other)

    def __sub__(self, other: object) -> "Symbol":
        return self.then("Sub", other)

    def __mul__(self, other: object) -> "Symbol":
        return self.then("Mul", other)

    def square(self) -> "Symbol":
        return self * self

    def sqrt(self) -> "Symbol":
        return self.then("Sqrt")

    def mean(self, dim: int, keepdim: bool = False) -> "Symbol":
        """Over the tokens only, and as a product, which is several times faster than ReduceMean."""
        assert dim == 1
        count = self.size(1)
        share = count.then("Cast", to=onnx.TensorProto.FLOAT).then("Reciprocal").then("Expand", count)
        mean = share.then("MatMul", self)
        return mean.then("Unsqueeze", [1]) if keepdim else mean

    def squeeze(self, dim: int) -> "Symbol":
        return self.then("Squeeze", [dim])

    def size(self, dim: int) -> "Symbol":
        return self.then("Shape", start=dim, end=dim + 1)

    @classmethod
    def __torch_function__(
        cls, function: object, _: object, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
    ) -> Any:
        return _FUNCTIONS[function](*args, **kwargs or {}) if function in _FUNCTIONS else NotImplemented


def _narrow(whole: Symbol | Tensor, dim: int, start: int, length: Symbol | int) -> Symbol:
    (graph,) = {id(each.graph): each.graph for each in (whole, length) if isinstance(each, Symbol)}.values()
    end = length + start if isinstance(length, Symbol) else [start + length]
    return graph.add("Slice", whole, [start], end, [dim])


def _attend(joined: Symbol, width: int, keep: int | None, real: None) -> Symbol:
    query, key, value = joined.graph.add_many(3, "Split", joined, axis=2, num_outputs=3)
    query = _narrow(query, 1, 0, keep) if keep else query
    return query.then("MultiHeadAttention", key, value, num_heads=width // HEAD_SIZE, domain=FUSED)


_FUNCTIONS: dict[object, Callable[..., Symbol]] = {
    attend: _attend,
    torch.narrow: _narrow,
    torch.cat: lambda parts, dim: parts[0].then("Concat", *parts[1:], axis=dim),
    functional.gelu: lambda tokens: tokens.then("Gelu"),
    functional.linear: lambda tokens, weight, bias: tokens.graph.linear(tokens, weight, bias),
    functional.layer_norm: lambda tokens, shape, weight, bias, eps: tokens.then(
        "LayerNormalization", weight, bias, axis=-len(shape), epsilon=eps
    ),
}


def exact_linear(tokens: Symbol, weight: Tensor, bias: Tensor) -> Symbol:
    """`tokens` is (1, count, width)."""
    rows = tokens.squeeze(0).then("Gemm", tokens.graph.borrow(weight), bias, transB=1)
    return rows.then("Unsqueeze", [0])


def trace(function: Callable[[Any], Any], linear: Linear) -> Graph:
    """Return the graph of a function from one tensor to a tensor, or to a tuple of them."""
    graph = Graph(linear)
    with torch.no_grad():
        result = function(Symbol(graph, INPUT))
    graph.outputs = [each.name for each in (result if isinstance(result, tuple) else [result])]
    return graph
