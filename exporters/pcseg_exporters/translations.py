"""The PyTorch functions that the definitions call, as ONNX nodes."""

from collections.abc import Callable, Sequence
from typing import Any

import onnx
import torch

from pcseg_exporters.symbols import TRANSLATIONS, Symbol, onnx_type
from pcseg_plugins.definitions import basics


def trace(definition: Callable[..., Any], *inputs: Symbol, **attributes: Symbol) -> list[Symbol]:
    outputs = definition(*inputs, **attributes)
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def _where(condition: Symbol, chosen: Any, other: Any) -> Symbol:
    pair = condition.tape.promote(chosen, other)
    return condition.tape.emit("Where", pair[0].dtype, condition, *pair)


def _arange(count: Symbol, device: None) -> Symbol:
    return count.tape.emit("Range", "int64", 0, count, 1)


def _full_like(like: Symbol, value: float) -> Symbol:
    return like.new_tensor(value).apply("Expand", like.shape)


def _pad(rows: Symbol, pad: Sequence[Any], mode: str, value: float | None) -> Symbol:
    """PyTorch lists both ends of each axis from the last; ONNX all the starts, then the ends."""
    amounts = [rows.tape.lift(amount)[None] for amount in (*pad[::2], *pad[1::2])]
    pads = rows.tape.emit("Concat", "int64", *amounts, axis=0)
    axes = [-1 - axis for axis in range(len(pad) // 2)]
    return rows.apply("Pad", pads, rows.new_tensor(value or 0), axes)


def _smallest(values: Symbol, count: Symbol) -> list[Symbol]:
    dtypes = values.dtype, "int64"
    return values.tape.emit_many("TopK", dtypes, values, count[None], axis=1, largest=0)


def _repeat(times: Symbol, step: Callable[..., Any], *state: Symbol) -> list[Symbol]:
    tape, dtypes = times.tape, [part.dtype for part in state]
    start = len(tape.nodes)
    turn, going, *before = (tape.symbol(dtype) for dtype in ("int64", "bool", *dtypes))
    inputs = _typed([turn, going], shape=[]) + _typed(before)
    outputs = [going.apply("Identity"), *trace(step, turn, *before)]
    body = onnx.helper.make_graph(tape.nodes[start:], "step", inputs, _typed(outputs))
    del tape.nodes[start:]
    return tape.emit_many("Loop", dtypes, times, None, *state, body=body)


def _typed(symbols: Sequence[Symbol], shape: list[int] | None = None) -> list[onnx.ValueInfoProto]:
    return [onnx.helper.make_tensor_value_info(s.name, onnx_type(s.dtype), shape) for s in symbols]


TRANSLATIONS.update(
    {
        torch.where: _where,
        torch.arange: _arange,
        torch.full_like: _full_like,
        torch.nn.functional.pad: _pad,
        basics.smallest: _smallest,
        basics.repeat: _repeat,
    }
)
