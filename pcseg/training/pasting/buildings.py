"""Real buildings on other real terrain: on hillsides, and under trees."""

import numpy as np

from pcseg.training.crop import Crop, Relief

_PULSES_PER_PIXEL = 3


def with_buildings(crop: Crop, donor: Crop, building: np.uint64, rng: np.random.Generator) -> Crop:
    """Set the buildings at the donor's centre into the crop, at the density of the sparser."""
    donor = donor[np.abs(donor.cloud.xyz[:, :2]).max(axis=1) < rng.uniform(8, 25)]
    if not len(donor.cloud):
        return crop
    foot = np.quantile(donor.cloud.xyz[:, 2], 0.03)
    built = (donor.allowed == building) & (
        rng.random(len(donor.cloud)) < crop.density / donor.density
    )
    if built.sum() < 5:
        return crop
    if donor.density < crop.density / 2:
        crop = crop[rng.random(len(crop.cloud)) < 2 * donor.density / crop.density]
    if not len(crop.cloud):
        return crop
    donor, host = donor[built], Relief(crop.cloud.xyz, 4)
    xyz = donor.cloud.xyz + np.r_[rng.uniform(-0.6, 0.6, 2) * crop.reach, 0]
    floors = host.floor[host.pixels(xyz)]
    if not np.isfinite(floors).any():
        return crop
    xyz[:, 2] += np.quantile(floors[np.isfinite(floors)], rng.uniform(0.5, 0.9)) - foot
    donor = donor.moved(xyz)[xyz[:, 2] > floors + 1.5]  # the rest is dug into the slope
    if not len(donor.cloud):
        return crop
    roofs = Relief(donor.cloud.xyz, (_PULSES_PER_PIXEL / min(crop.density, donor.density)) ** 0.5)
    clear = crop.cloud.xyz[:, 2] > roofs.top[roofs.pixels(crop.cloud.xyz)] + 1
    return crop[clear].joined(donor.cloud, donor.allowed)
