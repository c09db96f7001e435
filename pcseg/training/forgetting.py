"""What fine-tuning gained on the user's labels, and what it lost elsewhere."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch

from pcseg.evaluation.metrics import Scores
from pcseg.model.card import Card
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.class_map import ClassMap
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.scene.tiling import tiles
from pcseg.synthetic import generate_scene
from pcseg.training.batches import Dataset
from pcseg.training.crop import Crop
from pcseg.training.dataset import Example, example_of
from pcseg.training.held_out import validate
from pcseg.training.labels import Allowed
from pcseg.training.pasting.water import with_channel

_DENSITIES = 0.5, 2, 4, 8, 15, 25  # one scene of each; training never draws their seeds
_POINTS = 80_000
_CODES = {"ground": 2, "building": 6, "noise": 7, "water": 9, "bridge": 17}


class Change(NamedTuple):
    before: Scores
    after: Scores


@dataclass(frozen=True)
class Changes:
    held_out: Change | None  # None if no label was held out
    generated: Change | None  # None unless the model is for airborne scans

    @classmethod
    def of(
        cls, run: Checkpoint, dataset: Dataset, scores: Scores | None, device: torch.device
    ) -> Self | None:
        """`scores` are the last validation's."""
        if not run.start:
            return None
        start, end = (TorchRunner(n.to(device), run.card, device) for n in (run.start, run.network))
        scenes = _scenes(run.card) if run.config.retain and run.card.is_airborne else []
        pairs = (dataset.validate(start), scores), (validate(scenes, start), validate(scenes, end))
        return cls(
            *(Change(before, after) if before and after else None for before, after in pairs)
        )


def _scenes(card: Card) -> list[Example]:
    """Villages with a power line and a bridge, and a river or a cutting through each."""
    allowed = Allowed(card.classes, ClassMap(classes=card.classes).meanings())
    sets = {role: np.uint64(code) for role, code in _CODES.items()}
    examples = []
    for seed, density in enumerate(_DENSITIES):
        size = (_POINTS / density) ** 0.5
        cloud = generate_scene(seed, size=size, density=density, bridge=True, power_line=True)
        cloud = replace(cloud, xyz=cloud.xyz - [size / 2, size / 2, 0])
        crop = Crop(cloud, cloud.codes.astype(np.uint64), size / 3, density)
        crop = with_channel(crop, sets, np.random.default_rng(seed))  # type: ignore[arg-type]
        example = example_of(
            replace(crop.cloud, codes=crop.allowed.astype(np.uint8)), card, allowed
        )
        example.held_out = list(tiles(example.store, points=card.tile_points))
        examples.append(example)
    return examples
