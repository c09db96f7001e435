"""PointNet++ for points and for whole clouds."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pcseg_models.layers import PointHead, SpreadLinear, classifier_head, normed, perceptron
from pcseg_models.network import Level, Network, Problem
from pcseg_models.pointnet2 import presets
from pcseg_models.pointnet2.encoder import Described, Encoder
from pcseg_models.pointnet2.grouping import offsets_of, search, to_members
from pcseg_models.pointnet2.settings import ClassifierSettings, SegmenterSettings
from pcseg_models.pooling import weighted_mean


class FeaturePropagation(nn.Module):
    """Interpolate from the three nearest centres, join the skip features, and mix."""

    def __init__(self, coarse: int, skip: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.first, self.shared = normed(SpreadLinear(coarse, skip, widths[0])), perceptron(widths)

    def forward(self, coarse: Described, fine: Described) -> Described:
        nearest = search(fine.points, coarse.points, count=3)
        squared = offsets_of(nearest, fine.points, coarse.points).square().sum(dim=2)

        def interpolate(features: Tensor) -> Tensor:
            return weighted_mean(features, nearest, 1 / squared.clamp(min=1e-10))

        joined = self.first((coarse.features, interpolate, fine.features))
        return Described(fine.points, self.shared(joined))


class Segmenter(Network):
    def __init__(self, problem: Problem, settings: SegmenterSettings) -> None:
        super().__init__(problem, settings)
        self.encoder, self.decoder = Encoder(problem, settings), nn.ModuleList()
        *skips, coarsest, whole_cloud = self.encoder.widths
        width = coarsest + whole_cloud
        for level, skip in reversed(list(enumerate(skips))):
            widths = settings.scaled(settings.decoder[level])
            self.decoder.append(FeaturePropagation(width, skip, widths))
            width = widths[-1]
        head = [width, *settings.scaled(settings.head)]
        self.mix = nn.Sequential(perceptron(head), nn.Dropout(settings.dropout))
        self.head = PointHead(head[-1], problem.point_features, problem.classes)

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        *skips, level = levels = self.encoder(pyramid[0])
        if self.encoder.whole_cloud:
            context = to_members(self.encoder.whole_cloud(levels), level.points)
            level = Described(level.points, torch.cat([level.features, context], dim=1))
        for propagate, skip in zip(self.decoder, reversed(skips), strict=True):
            level = propagate(level, skip)
        return self.head(self.mix(level.features), pyramid[0].parents, point_features)


class Classifier(Network):
    def __init__(self, problem: Problem, settings: ClassifierSettings) -> None:
        super().__init__(problem, settings)
        self.encoder = Encoder(problem, settings)
        widths = [self.encoder.widths[-1], *settings.scaled(settings.head)]
        self.head = classifier_head(widths, problem.classes, settings.dropout)

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        return self.head(self.encoder.whole_cloud(self.encoder(pyramid[0])))


class SSG(Segmenter):
    settings_type = presets.SingleScale


class MSG(Segmenter):
    settings_type = presets.MultiScale


class MRG(Segmenter):
    settings_type = presets.MultiResolution


class SSGClassifier(Classifier):
    settings_type = presets.SingleScaleObjects


class MSGClassifier(Classifier):
    settings_type = presets.MultiScaleObjects


class MRGClassifier(Classifier):
    settings_type = presets.MultiResolutionObjects
