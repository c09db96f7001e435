"""Starting from the weights of another run, with other classes or more fields."""

from collections.abc import Iterable
from typing import cast

import torch
from torch import nn

from pcseg.core.errors import PcsegError
from pcseg.model.card import Card, PointClass
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.config import Config
from pcseg.runtime.gpu.torch_runner import as_tensors
from pcseg.training.batches import Batch
from pcseg_models.network import Network

_LEARNING_RATE = 0.003
_REHEARSAL = 0.5
_HANDICAP = 2  # off a new class's logit


def inherit(config: Config, base: Checkpoint) -> Config:
    """The settings that the weights depend on."""
    card, names = base.card, [field.name for field in base.card.fields]
    fixed = {
        "arch": card.architecture,
        "network": card.settings,
        "features": card.features,
        "grid_size": card.grid_size,
    } | ({} if base.network.takes_more_features else {"fields": names})
    if not config.classes and card.task == "segment":
        config = config.overridden(retain=True)
    if config.retain:
        config = config.completed(rehearsal=_REHEARSAL if card.is_airborne else 0)
    else:
        config = config.completed(learning_rate=_LEARNING_RATE)
    config = config.overridden(network=card.settings | config.network)
    config = config.completed(**fixed, after=card.after)
    differing = [key for key, value in fixed.items() if getattr(config, key) != value]
    differing += ["fields"] * (config.fields is not None and config.fields[: len(names)] != names)
    if differing:
        wanted = (fixed | {"fields": names})[differing[0]]
        raise PcsegError(
            f"The weights of --from need {differing[0]} = {wanted!r}. "
            "Leave that setting out, or train without --from."
        )
    return config.overridden(task=card.task)


@torch.no_grad()
def transplant(base: Checkpoint, network: Network, card: Card) -> None:
    """New inputs start with no effect, and a new class as the mean of all, which never wins."""
    head, old = _head(network), base.network.state_dict()
    for name, tensor in network.state_dict().items():
        if name.rpartition(".")[0] != head:
            tensor.zero_()[tuple(map(slice, old[name].shape))] = old[name]
            continue
        for row, point_class in enumerate(card.classes):
            tensor[row] = old[name][_forerunner(point_class, base.card) or slice(None)].mean(0)


@torch.no_grad()
def seed_new_classes(run: Checkpoint, base: Card, batches: Iterable[Batch]) -> None:
    """Each becomes a close second to the classes that the model takes its points for."""
    run.added = [n for n, c in enumerate(run.card.classes) if not _forerunner(c, base)]
    if not run.added:
        return
    votes = torch.zeros(len(run.card.classes), len(run.card.classes))
    for batch in batches:
        certain = torch.from_numpy(batch.allowed & (batch.allowed.sum(1, keepdims=True) == 1))
        votes += certain.float().T @ run.network.eval()(as_tensors(batch.inputs)).softmax(1)
    head = cast(nn.Linear, run.network.get_submodule(_head(run.network)))
    for row in (row for row in run.added if votes[row].any()):
        shares = votes[row] / votes[row].sum()
        head.weight[row], head.bias[row] = shares @ head.weight, shares @ head.bias - _HANDICAP


def _head(network: Network) -> str:
    return [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)][-1]


def _forerunner(new: PointClass, base: Card) -> list[int]:
    """The old class of its name, or else of one of its codes, if there is one."""
    named = [n for n, c in enumerate(base.classes) if c.name == new.name]
    coded = [n for n, c in enumerate(base.classes) if {*c.codes} & {*new.codes}]
    return (named + coded)[:1]
