"""Inputs and attributes for any operator, made from its row in the table."""

import torch

from clouds import search_inputs
from pcseg_plugins import torch_ops


def attributes_of(operator, **changes):
    values = {"stride": 3, "radius": 2.1, "count": 5, "sigma": 1.2} | changes
    return {name: values[name] for name in operator.attributes}


def inputs_for(operator, clouds, count=5, taps=4, channels=2):
    queries, supports, query_splits, support_splits = arguments = search_inputs(clouds)
    neighbours = torch_ops.ball_query(*arguments, radius=2.0, count=count)
    torch.manual_seed(0)
    given = {
        "points": supports, "splits": support_splits, "queries": queries, "supports": supports,
        "query_splits": query_splits, "support_splits": support_splits, "neighbours": neighbours,
        "taps": torch.randint(taps, neighbours.shape, dtype=torch.int32),
    }  # fmt: skip
    sizes = {"queries": len(queries), "supports": len(supports), "count": count, "taps": taps}
    sizes |= {"channels": channels, "outputs": 3, "taps_by_channels": taps * channels, 3: 3}
    return {
        name: given[name] if name in given else torch.randn([sizes[axis] for axis in form.axes])
        for name, form in operator.inputs.items()
    }
