"""The first checkpoint of a run."""

import copy

import torch
from pydantic import ValidationError

from pcseg.core.errors import PcsegError, explain
from pcseg.core.spill import Spill
from pcseg.model.card import TILE_POINTS, Card
from pcseg.model.checkpoint import Checkpoint, build_network, network_settings
from pcseg.runtime.gpu.torch_runner import TorchRunner, as_tensors
from pcseg.training.batches import Dataset, TrainingData
from pcseg.training.transfer import seed_new_classes, transplant
from pcseg_models.network import Level

_CALIBRATION_BATCHES = 3


def from_scratch(training_data: TrainingData, spill: Spill) -> tuple[Checkpoint, Dataset]:
    config, card = training_data.config, _new_card(training_data)
    dataset = training_data.dataset(card, spill, None)
    samples = (as_tensors(dataset.batch(step).inputs) for step in range(_CALIBRATION_BATCHES))
    pyramids = [
        [Level(*(inputs[f"{name}{n}"] for name in Level._fields)) for n in range(card.levels)]
        for inputs in samples
    ]
    settings = network_settings(card.task, card.architecture, card.settings)
    settings = settings.calibrated(pyramids, card.grid_size)
    card = card.model_copy(update={"settings": settings.model_dump(mode="json")})
    torch.manual_seed(config.seed)
    return Checkpoint(card, config, build_network(card), training_data.fingerprint), dataset


def fine_tuning(
    training_data: TrainingData, base: Checkpoint, spill: Spill
) -> tuple[Checkpoint, Dataset]:
    config, card = training_data.config, _new_card(training_data)
    torch.manual_seed(config.seed)
    transplant(base, network := build_network(card), card)
    dataset = training_data.dataset(card, spill, TorchRunner(network, card))
    run = Checkpoint(card, config, network, training_data.fingerprint)
    seed_new_classes(run, base.card, map(dataset.batch, range(_CALIBRATION_BATCHES)))
    run.start = copy.deepcopy(network)
    return run, dataset


def _new_card(training_data: TrainingData) -> Card:
    config = training_data.config
    settings = network_settings(config.task, config.architecture, config.network)
    try:
        return Card(
            task=config.task,
            architecture=config.architecture,
            settings=settings.model_dump(mode="json"),
            features=config.features or [],
            before=config.before or [],
            after=config.after or [],
            grid_size=config.grid_size or 0,
            levels=settings.levels,
            tile_points=settings.tile_cells or TILE_POINTS,
            **training_data.card_entries(),
        )
    except ValidationError as error:
        raise PcsegError(f"The config is not usable: {explain(error)}.") from error
