"""Starting from the weights of another run, with other classes or more fields."""

import torch
from torch import nn

from pcseg.core.errors import PcsegError
from pcseg.model.card import Card
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.config import Config
from pcseg_models.network import Network

_LEARNING_RATE = 0.002
_REHEARSAL = 0.5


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
    config = config.completed(**fixed, after=card.after, learning_rate=_LEARNING_RATE)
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
    """New inputs start with no effect. A class starts as the one with its name or a code of its,
    or else as the mean of all, which is never the likeliest."""
    *_, (head, _) = (pair for pair in network.named_modules() if isinstance(pair[1], nn.Linear))
    old = base.network.state_dict()
    for name, tensor in network.state_dict().items():
        if name.rpartition(".")[0] != head:
            tensor.zero_()[tuple(map(slice, old[name].shape))] = old[name]
            continue
        for row, new in enumerate(card.classes):
            named = [n for n, c in enumerate(base.card.classes) if c.name == new.name]
            coded = [n for n, c in enumerate(base.card.classes) if {*c.codes} & {*new.codes}]
            tensor[row] = old[name][(named + coded)[:1] or slice(None)].mean(0)
