"""Running the pieces of a split graph in turn, on whichever arrays a back end uses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from pcseg.runtime.graph import CustomNode, StandardPart, split

Step = Callable[..., Sequence[Any]]  # from a piece's inputs to its outputs


class Program:
    def __init__(
        self,
        model: onnx.ModelProto,
        custom: Callable[[CustomNode], Step],
        standard: Callable[[StandardPart], Step],
        upload: Callable[[np.ndarray], Any],
    ) -> None:
        self._pieces = list(split(model))
        self._steps = [
            custom(piece) if isinstance(piece, CustomNode) else standard(piece)
            for piece in self._pieces
        ]
        self._last_use = {name: piece for piece in self._pieces for name in piece.inputs}
        self._weights = {
            weight.name: upload(onnx.numpy_helper.to_array(weight).copy())
            for weight in model.graph.initializer
            if weight.name in self._last_use
        }

    def __call__(self, inputs: Mapping[str, Any]) -> Any:
        values = {**self._weights, **inputs}
        for piece, step in zip(self._pieces, self._steps, strict=True):
            results = step(*(values[name] for name in piece.inputs))
            values.update(zip(piece.outputs, results, strict=True))
            for name in set(piece.inputs):
                if self._last_use[name] is piece:
                    del values[name]
        return values["logits"]
