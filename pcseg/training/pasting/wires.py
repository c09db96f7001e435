"""Power lines, across towns and woods."""

from collections.abc import Callable

import numpy as np

from pcseg.synthetic import power_lines
from pcseg.training.crop import Crop, Relief


def with_power_line(
    crop: Crop,
    as_allowed: Callable[[np.ndarray], np.ndarray],
    building: np.uint64,
    rng: np.random.Generator,
) -> Crop:
    if rng.random() > 0.3 + crop.density / 3:  # sparse surveys seldom show wires
        return crop
    coarse, fine = Relief(crop.cloud.xyz, 10), Relief(crop.cloud.xyz, 2)
    usual = np.median(coarse.floor[np.isfinite(coarse.floor)])

    def ground(places: np.ndarray) -> np.ndarray:
        return np.nan_to_num(coarse.floor[coarse.pixels(places)], posinf=usual)

    line = power_lines.string_line(
        rng.uniform(-0.7, 0.7, 2) * crop.reach, rng.uniform(0, 2 * np.pi), crop.reach + 30,
        ground, rng,
    )  # fmt: skip
    echoes = power_lines.echoes(line, crop.density, rng)
    echoes = echoes[echoes.xyz[:, 2] > fine.floor[fine.pixels(echoes.xyz)] + 1]
    if (crop.allowed == building).any():  # a wire along a facade would teach that facades are wire
        roofs = Relief(crop.cloud.xyz[crop.allowed == building], 2 + 2 * crop.density**-0.5)
        echoes = echoes[echoes.xyz[:, 2] > roofs.top[roofs.pixels(echoes.xyz)] + 0.5]
    if not (crop.cloud.number_of_returns > 1).any():
        echoes.number_of_returns[:] = 0
    return crop.joined(echoes, as_allowed(echoes.codes))
