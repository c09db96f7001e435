"""Keeping what a model knew: it teaches its successor wherever the labels leave a choice."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pcseg.training.losses import set_losses

# Corrections alone would turn all that looks like them. They weigh as if they were the mistakes
# among this many times as many points, and unlabelled points make up the number.
_POINTS_PER_MISTAKE = 10
_POINTS_PER_NEW_POINT = 4  # fewer, since the unlabelled may well be of a new class too
_LEAST_WEIGHT = 0.02  # of an unlabelled point
_REHEARSAL_WEIGHT = 3
_COMMON_SHARE, _MOST_RARITY = 0.2, 30


def retaining_loss(
    logits: Tensor, remembered: Tensor, allowed: Tensor, weights: Tensor, added: Sequence[int] = ()
) -> Tensor:
    """`remembered` are the logits of the starting model, which did not know the `added` classes.

    Rehearsed rows allow no class.
    """
    rehearsed = ~allowed.any(1)
    allowed = allowed | rehearsed[:, None]
    labelled, undecided = ~allowed.all(1), (allowed.sum(1) > 1) & ~rehearsed
    mistaken = ~allowed.gather(1, remembered.argmax(1, keepdim=True))[:, 0]
    is_new = allowed[:, list(added)].any(1)
    wanted = mistaken * torch.where(is_new, _POINTS_PER_NEW_POINT, _POINTS_PER_MISTAKE)
    missing = wanted.sum() - labelled.sum()
    weight = (missing / undecided.sum().clamp(min=1)).clamp(_LEAST_WEIGHT, 1)

    drift = _divergences(remembered, logits, allowed)
    own = (set_losses(logits, allowed) * weights).sum() + weight * (drift * undecided).sum()
    rows = labelled.sum() + weight * (undecided & ~labelled).sum()
    rarity = _rarities(remembered[rehearsed].softmax(1))
    rehearsal = (drift[rehearsed] * rarity).sum() / rehearsed.sum().clamp(min=1)
    return own / rows.clamp(min=1) + _REHEARSAL_WEIGHT * rehearsal


def _rarities(chances: Tensor) -> Tensor:
    """Wires are so few that they would drift into the trees around them, at next to no loss."""
    shares = chances.sum(0) / max(len(chances), 1)
    return chances @ (_COMMON_SHARE / shares).clamp(1, _MOST_RARITY)


def _divergences(teacher: Tensor, student: Tensor, allowed: Tensor) -> Tensor:
    """Kullback-Leibler, among each row's allowed classes."""
    wanted, given = (
        torch.log_softmax(logits.masked_fill(~allowed, -1e4).T.contiguous(), 0)
        for logits in (teacher, student)
    )
    return (wanted.exp() * (wanted - given)).sum(0)
