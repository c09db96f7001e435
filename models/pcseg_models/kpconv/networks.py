"""KP-FCNN labels points, and KP-CNN whole clouds."""

from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn

from pcseg_models.kpconv import settings as presets
from pcseg_models.kpconv.convolution import DeformableKPConv
from pcseg_models.kpconv.encoder import SLOPE, Encoder
from pcseg_models.layers import PointHead, SpreadLinear, classifier_head, dense, normed
from pcseg_models.network import Level, Network, Problem, Settings
from pcseg_models.pooling import mean, whole_clouds

_OFFSET_RATE = 0.1


class KPNetwork(Network):
    def __init__(self, problem: Problem, settings: presets.RigidSettings) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder(problem, settings)

    def regulariser(self) -> Tensor | float:
        return sum(layer.penalty for layer in self._deformable().values() if layer.training)

    def learning_rate_scales(self) -> dict[str, float]:
        return {f"{name}.offsets.weight": _OFFSET_RATE for name in self._deformable()}

    def _deformable(self) -> dict[str, DeformableKPConv]:
        layers = self.named_modules()
        return {name: layer for name, layer in layers if isinstance(layer, DeformableKPConv)}


class KPFCNN(KPNetwork):
    settings_type: ClassVar[type[Settings]] = presets.RigidSettings

    def __init__(self, problem: Problem, settings: presets.RigidSettings) -> None:
        super().__init__(problem, settings)
        *skips, width = self.encoder.widths
        self.decoder = nn.ModuleList()
        for skip in reversed(skips):
            self.decoder.append(normed(SpreadLinear(width, skip, skip // 2), SLOPE))
            width = skip // 2
        self.mix = nn.Sequential(dense(width, settings.width, SLOPE), nn.Dropout(settings.dropout))
        self.head = PointHead(settings.width, problem.point_features, problem.classes)

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        *skips, features = self.encoder(pyramid)
        for layer, coarse in zip(self.decoder, reversed(pyramid), strict=False):
            upsample = partial(torch.index_select, dim=0, index=coarse.parents)
            features = layer((features, upsample, skips.pop()))
        return self.head(self.mix(features), pyramid[0].parents, point_features)


class KPCNN(KPNetwork):
    settings_type: ClassVar[type[Settings]] = presets.RigidObjectSettings

    def __init__(self, problem: Problem, settings: presets.RigidSettings) -> None:
        super().__init__(problem, settings)
        widths = self.encoder.widths[-1], 16 * settings.width
        self.head = classifier_head(widths, problem.classes, settings.dropout, SLOPE)

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        features = self.encoder(pyramid)[-1]
        return self.head(mean(features, whole_clouds(features, pyramid[-1].splits)))


class DeformableKPFCNN(KPFCNN):
    settings_type = presets.DeformableSettings


class DeformableKPCNN(KPCNN):
    settings_type = presets.DeformableObjectSettings
