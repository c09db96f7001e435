"""What training makes small. PyTorch reduces a short last axis slowly, so the classes go first."""

from torch import Tensor


def set_losses(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the probability that each point is in any of its allowed classes."""
    logits, allowed = logits.T.contiguous(), allowed.T.contiguous()
    return logits.logsumexp(0) - logits.masked_fill(~allowed, -1e4).logsumexp(0)


def disagreement(logits: Tensor, twins: Tensor) -> Tensor:
    """The mean of the two Kullback-Leibler divergences between each point's two answers."""
    first, second = (view.T.contiguous().log_softmax(0) for view in (logits, twins))
    return ((first.exp() - second.exp()) * (first - second)).sum(0).mean() / 2
