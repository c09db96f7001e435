"""One `IPluginV3` and one creator, which serve every row of the table of operators."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import tensorrt as trt

from pcseg_plugins import gpu
from pcseg_plugins.operators import DOMAIN, OPERATORS, VERSION, find
from pcseg_plugins.schema import Operator
from pcseg_plugins.trt.fields import as_fields, values_of
from pcseg_plugins.trt.memory import on_stream, view
from pcseg_plugins.trt.shapes import output_shapes

# TensorRT reduces an exception in `enqueue` to a status, so the last is kept for its caller.
failure: deque[Exception] = deque(maxlen=1)


@cache
def register() -> list[Creator]:
    """Call this before parsing a model or loading an engine. The cache keeps the creators alive."""
    creators = [Creator(op_type) for op_type in sorted({op.op_type for op in OPERATORS})]
    for creator in creators:
        trt.get_plugin_registry().register_creator(creator, DOMAIN)
    return creators


class Creator(trt.IPluginCreatorV3One):
    def __init__(self, op_type: str) -> None:
        super().__init__()
        self.name, self.plugin_namespace, self.plugin_version = op_type, DOMAIN, str(VERSION)
        variants = [operator for operator in OPERATORS if operator.op_type == op_type]
        blanks = {name: kind() for op in variants for name, kind in op.attributes.items()}
        self.field_names = self._fields = as_fields(blanks | variants[0].variant_attribute)

    def create_plugin(self, name: str, fields: Any, phase: Any) -> Plugin:
        values = values_of(fields)
        operator = find(self.name, values.get("variant", ""))
        if operator is None:
            raise ValueError(f"{self.name} has no variant {values.get('variant')!r}")
        return Plugin(operator, {name: values[name] for name in operator.attributes})


class Plugin(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    def __init__(self, operator: Operator, attributes: Mapping[str, Any]) -> None:
        for interface in Plugin.__bases__:
            interface.__init__(self)
        self.operator, self.attributes = operator, attributes
        self.plugin_name, self.num_outputs = operator.op_type, len(operator.outputs)
        self.plugin_namespace, self.plugin_version = DOMAIN, str(VERSION)
        self.timing_cache_id = self.metadata_string = f"{operator.name} {attributes}"
        self._dtypes = [form.dtype for form in (*operator.inputs.values(), *operator.outputs)]
        self._fields = as_fields({**attributes, **operator.variant_attribute})

    def enqueue(
        self,
        input_descriptions: Sequence[Any],
        output_descriptions: Sequence[Any],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        shapes = [tuple(tensor.dims) for tensor in (*input_descriptions, *output_descriptions)]
        try:
            with on_stream(stream):
                tensors = map(view, [*inputs, *outputs], shapes, self._dtypes, strict=False)
                getattr(gpu, self.operator.name)(*tensors, **self.attributes)
        except Exception as error:
            failure.append(error)
            raise

    def get_output_shapes(self, inputs: Sequence[Any], shape_inputs: Any, builder: Any) -> Any:
        shapes = output_shapes(self.operator, self.attributes, inputs, builder)
        return [trt.DimsExprs(shape) for shape in shapes]

    def get_output_data_types(self, input_types: Sequence[Any]) -> list[Any]:
        return [getattr(trt, output.dtype) for output in self.operator.outputs]

    def supports_format_combination(self, place: int, tensors: Any, input_count: int) -> bool:
        tensor, dtype = tensors[place].desc, getattr(trt, self._dtypes[place])
        return tensor.type == dtype and tensor.format == trt.TensorFormat.LINEAR

    def get_fields_to_serialize(self) -> Any:
        return trt.PluginFieldCollection_(self._fields)  # which only points into `_fields`

    def get_capability_interface(self, capability: Any) -> Self:
        return self

    def clone(self) -> Self:
        return type(self)(self.operator, self.attributes)

    def attach_to_context(self, context: Any) -> Self:
        return self.clone()

    def _keep_no_state(self, *details: Any) -> None:
        """TensorRT requires these hooks, but `enqueue` is told all that it needs."""

    configure_plugin = on_shape_change = set_tactic = _keep_no_state
