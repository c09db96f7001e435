"""Stand-ins for tensors that write an ONNX node for each operation done to them.

PyTorch's exporter takes seconds for each graph and fixes the attributes' values. These take a
millisecond, and know only the operations that the operators' definitions use.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partialmethod
from typing import Any

import numpy as np
import onnx

_PROMOTION = ["bool", "int32", "int64", "float32"]
_END = np.iinfo(np.int64).max

# What PyTorch's functions do to symbols.
TRANSLATIONS: dict[Callable[..., Any], Callable[..., Any]] = {}


def onnx_type(dtype: str) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass
class Tape:
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    numbers: itertools.count[int] = field(default_factory=itertools.count)

    def symbol(self, dtype: str) -> Symbol:
        return Symbol(self, f"v{next(self.numbers)}", dtype)

    def emit_many(
        self, op_type: str, dtypes: Sequence[str], *inputs: Any, **attributes: Any
    ) -> list[Symbol]:
        """An input that is not a symbol is an index or a list of them, or None if left out."""
        names = ["" if value is None else self.lift(value).name for value in inputs]
        outputs = [self.symbol(dtype) for dtype in dtypes]
        made = [output.name for output in outputs]
        self.nodes.append(onnx.helper.make_node(op_type, names, made, **attributes))
        return outputs

    def emit(self, op_type: str, dtype: str, *inputs: Any, **attributes: Any) -> Symbol:
        return self.emit_many(op_type, [dtype], *inputs, **attributes)[0]

    def lift(self, value: Any, dtype: str | None = None) -> Symbol:
        if isinstance(value, Symbol):
            return value.to(dtype or value.dtype)
        array = np.array(value, dtype or "int64")
        return self.emit("Constant", array.dtype.name, value=onnx.numpy_helper.from_array(array))

    def promote(self, *values: Any) -> list[Symbol]:
        """Numbers take the type of the tensors beside them."""
        dtypes = [value.dtype for value in values if isinstance(value, Symbol)]
        return [self.lift(value, max(dtypes, key=_PROMOTION.index)) for value in values]


@dataclass(eq=False)
class Symbol:
    tape: Tape
    name: str
    dtype: str
    device = None

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return TRANSLATIONS[function](*args, **(kwargs or {}))

    def apply(self, op_type: str, *inputs: Any, **attributes: Any) -> Symbol:
        return self.tape.emit(op_type, self.dtype, self, *inputs, **attributes)

    def to(self, dtype: str) -> Symbol:
        same = dtype == self.dtype
        return self if same else self.tape.emit("Cast", dtype, self, to=onnx_type(dtype))

    def _binary(self, op_type: str, other: Any, dtype: str = "", flip: bool = False) -> Symbol:
        pair = self.tape.promote(*((other, self) if flip else (self, other)))
        return self.tape.emit(op_type, dtype or pair[0].dtype, *pair)

    def _extreme(self, kind: str, dim: int) -> tuple[Symbol, Symbol]:
        place = self.tape.emit(f"Arg{kind}", "int64", self, axis=dim, keepdims=0)
        return self.apply(f"Reduce{kind}", [dim], keepdims=0), place

    def __getitem__(self, key: Any) -> Symbol:
        result, axis = self, 0
        for part in key if isinstance(key, tuple) else [key]:
            if part is ...:
                axis = -1  # only one part may follow
            elif part is None:
                result, axis = result.apply("Unsqueeze", [axis]), axis + 1
            elif not isinstance(part, slice):
                result = result.apply("Gather", part, axis=axis)
            else:
                if part != slice(None):
                    result = result.apply("Slice", [part.start or 0], [part.stop or _END], [axis])
                axis += 1
        return result

    @property
    def shape(self) -> Symbol:
        return self.tape.emit("Shape", "int64", self)

    @property
    def T(self) -> Symbol:
        return self.apply("Transpose")

    def sum(self, dim: int) -> Symbol:
        return self.to("int64" if self.dtype == "bool" else self.dtype).apply(
            "ReduceSum", [dim], keepdims=0
        )

    def cumsum(self, dim: int) -> Symbol:
        return self.apply("CumSum", dim)

    def clamp(self, min: float) -> Symbol:
        return self._binary("Max", min)

    def flatten(self, start_dim: int) -> Symbol:
        return self.apply("Flatten", axis=start_dim)

    def new_tensor(self, value: Any) -> Symbol:
        return self.tape.lift(value, self.dtype)

    __add__, __sub__ = partialmethod(_binary, "Add"), partialmethod(_binary, "Sub")
    __mul__, __matmul__ = partialmethod(_binary, "Mul"), partialmethod(_binary, "MatMul")
    __rsub__ = partialmethod(_binary, "Sub", flip=True)
    __truediv__ = __floordiv__ = partialmethod(_binary, "Div")  # no definition floors a negative
    __and__ = partialmethod(_binary, "And")
    __lt__ = partialmethod(_binary, "Less", dtype="bool")
    __ge__ = partialmethod(_binary, "GreaterOrEqual", dtype="bool")
    __eq__ = partialmethod(_binary, "Equal", dtype="bool")
    min, max = partialmethod(_extreme, "Min"), partialmethod(_extreme, "Max")
    int, long = partialmethod(to, "int32"), partialmethod(to, "int64")
    sqrt = partialmethod(apply, "Sqrt")
