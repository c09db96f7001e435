"""A node's attributes as TensorRT's plugin fields, and back."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import tensorrt as trt


def as_fields(values: Mapping[str, Any]) -> Any:
    return trt.PluginFieldCollection([_field(name, value) for name, value in values.items()])


def values_of(fields: Iterable[Any]) -> dict[str, Any]:
    """The parser chooses each field's type itself, whatever the creator declares."""
    return {field.name: _value(field) for field in fields}


@lru_cache(maxsize=None, typed=True)  # a collection points into its fields, but does not hold them
def _field(name: str, value: str | int | float) -> Any:
    if isinstance(value, str):
        text = np.frombuffer(value.encode() + b"\0", np.int8)
        return trt.PluginField(name, text, trt.PluginFieldType.CHAR)
    if isinstance(value, int):
        return trt.PluginField(name, np.array([value], np.int32), trt.PluginFieldType.INT32)
    return trt.PluginField(name, np.array([value], np.float32), trt.PluginFieldType.FLOAT32)


def _value(field: Any) -> str | int | float:
    if field.type == trt.PluginFieldType.CHAR:
        return bytes(field.data).rstrip(b"\0").decode()
    return field.data[0].item()
