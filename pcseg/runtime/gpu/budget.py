"""How many points a batch may hold on a GPU."""

import math

import torch

from pcseg.model.card import Strict
from pcseg.model.model_file import ModelFile
from pcseg.scene.tiling import BATCH_TILES
from pcseg_exporters.sizes import batch_shapes, footprint

_FULL_TILES = 8  # more would only keep the first result waiting
_LARGEST_TENSOR = 2**31 - 1  # values, in TensorRT and in many CUDA kernels
_SHARE_OF_FREE_MEMORY = 0.8


class BatchLimits(Strict):
    most_points: int
    bytes_per_point: int  # if no tensor's memory were ever reused

    @classmethod
    def of(cls, model: ModelFile) -> BatchLimits:
        graph, points = model.graph.graph, _FULL_TILES * model.card.tile_points
        total, largest = footprint(graph, batch_shapes(graph, points, BATCH_TILES))
        most = min(points, points * (_LARGEST_TENSOR // 2) // largest)
        return cls(most_points=most, bytes_per_point=math.ceil(total / points))

    def budget(self, device: torch.device) -> int | None:
        if device.type != "cuda":
            return None
        free, _ = torch.cuda.mem_get_info(device)
        return min(self.most_points, int(free * _SHARE_OF_FREE_MEMORY / self.bytes_per_point))
