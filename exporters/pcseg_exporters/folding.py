"""Folding batch norm into the linear layer before it."""

import copy

from torch import nn


def with_norms_folded(network: nn.Module) -> nn.Module:
    folded = copy.deepcopy(network).eval()
    for layers in folded.modules():
        if isinstance(layers, nn.Sequential):
            for place in range(1, len(layers)):
                linear, norm = layers[place - 1], layers[place]
                if isinstance(linear, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                    layers[place - 1] = nn.utils.fuse_linear_bn_eval(linear, norm)
                    layers[place] = nn.Identity()
    return folded
