"""The paper's sizes, with radii in cells: 0.1 m of a room is 4, and an object's radius is 16."""

from pydantic import Field

from pcseg_models.pointnet2.settings import (
    Abstraction,
    Branch,
    ClassifierSettings,
    SegmenterSettings,
)


def _ball(radius: float, neighbours: int, *widths: int, raw: bool = False) -> Branch:
    return Branch(radius=radius, neighbours=neighbours, widths=list(widths), raw=raw)


def _level(*branches: Branch, stride: int = 4) -> Abstraction:
    return Abstraction(stride=stride, branches=list(branches))


def _default(*levels: Abstraction) -> list[Abstraction]:
    return Field(list(levels), min_length=1)


_SCENE = (
    _ball(4, 32, 32, 32, 64),
    _ball(8, 32, 64, 64, 128),
    _ball(16, 32, 128, 128, 256),
    _ball(32, 32, 256, 256, 512),
)
_OBJECT = _ball(3.2, 32, 64, 64, 128), _ball(6.4, 64, 128, 128, 256)


class SingleScale(SegmenterSettings):
    abstractions: list[Abstraction] = _default(*map(_level, _SCENE))


class MultiScale(SegmenterSettings):
    abstractions: list[Abstraction] = _default(
        _level(_ball(2, 16, 16, 16, 32), _SCENE[0]),
        _level(_ball(4, 16, 64, 64, 128), _ball(8, 32, 64, 96, 128)),
        _level(_ball(8, 16, 128, 196, 256), _ball(16, 32, 128, 196, 256)),
        _level(_ball(16, 16, 256, 256, 512), _ball(32, 32, 256, 384, 512)),
    )


class MultiResolution(SegmenterSettings):
    abstractions: list[Abstraction] = _default(
        _level(_SCENE[0]),
        _level(_SCENE[1], _ball(8, 64, 32, 32, 64, raw=True)),
        _level(_SCENE[2], _ball(16, 128, 32, 64, 128, raw=True)),
        _level(_SCENE[3], _ball(32, 256, 64, 128, 256, raw=True)),
    )


class SingleScaleObjects(ClassifierSettings):
    abstractions: list[Abstraction] = _default(_level(_OBJECT[0], stride=2), _level(_OBJECT[1]))


class MultiScaleObjects(ClassifierSettings):
    abstractions: list[Abstraction] = _default(
        _level(_ball(1.6, 16, 32, 32, 64), _OBJECT[0], _ball(6.4, 128, 64, 96, 128), stride=2),
        _level(_ball(3.2, 32, 64, 64, 128), _OBJECT[1], _ball(12.8, 128, 128, 128, 256)),
    )


class MultiResolutionObjects(ClassifierSettings):
    abstractions: list[Abstraction] = _default(
        _level(_OBJECT[0], stride=2),
        _level(_OBJECT[1], _ball(6.4, 128, 64, 128, 256, raw=True), stride=8),
    )
    whole_cloud: list[Branch] = Field(
        [Branch(widths=[256, 512, 1024]), Branch(widths=[64, 128, 512], raw=True)], min_length=1
    )
