"""Narrow the labels of the surveys in which only the ground was classified.

    python recipes/model_label.py SURVEYS LABELLED [--model TEACHER]

LABELLED becomes a copy of SURVEYS. In those surveys, what stands well above the surveyed ground is
no longer allowed to be ground. In the towns, the teacher labels it where it is sure.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

import pcseg
from pcseg.io import open_scan
from pcseg.scene.ground import Ground
from pcseg.scene.scene import Scene
from pcseg.scene.screening import store_cloud

FORESTS = "us_appalachia", "us_florida", "us_hawaii"
TOWNS = ("us_kentucky",)
# As recipes/aerial.toml reads them.
UNKNOWN, GROUND, VEGETATION, BUILDING, WIRE, OBJECT = 1, 2, 5, 6, 14, 20

_CLEAR_OF_FOREST_FLOOR, _CLEAR_OF_TOWN_GROUND = 1.2, 0.5  # metres
_SURE = {BUILDING: 0.9, VEGETATION: 0.9, WIRE: 0.97}


def heights_above_surveyed_ground(cloud: pcseg.Cloud) -> np.ndarray:
    ground = Ground(store_cloud(cloud, 0.5))
    ground.add(Scene(cloud, 0.5), np.flatnonzero(cloud.codes == GROUND))
    ground.fill()
    return ground.heights(cloud.xyz)


def forest_codes(cloud: pcseg.Cloud) -> np.ndarray:
    clear = heights_above_surveyed_ground(cloud) > _CLEAR_OF_FOREST_FLOOR
    open_to_doubt = np.isin(cloud.codes, [UNKNOWN, VEGETATION])
    return np.where(open_to_doubt, np.where(clear, VEGETATION, UNKNOWN), cloud.codes)


def town_codes(cloud: pcseg.Cloud, teacher: str | None) -> np.ndarray:
    codes, heights = cloud.codes.copy(), heights_above_surveyed_ground(cloud)
    objects = (codes == UNKNOWN) & (heights > _CLEAR_OF_TOWN_GROUND)
    options = pcseg.Options(extras=["confidence"], tta=2)
    said = pcseg.predict(replace(cloud, codes=0 * codes), model=teacher, options=options)
    codes[objects] = OBJECT
    for code, sure in _SURE.items():
        codes[objects & (said.codes == code) & (said.fields["confidence"] > sure)] = code
    return codes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("surveys", type=Path)
    parser.add_argument("labelled", type=Path)
    parser.add_argument("--model")
    given = parser.parse_args()
    shutil.copytree(given.surveys, given.labelled, copy_function=shutil.copyfile)
    for name in FORESTS + TOWNS:
        for path in (given.surveys / name).glob("*.laz"):
            with open_scan(path) as scan:
                cloud = scan.read()
                codes = town_codes(cloud, given.model) if name in TOWNS else forest_codes(cloud)
                scan.write(given.labelled / name / path.name, codes, {})
