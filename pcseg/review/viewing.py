"""Showing a scan in an Open3D window."""

import os
import sys
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, count_codes
from pcseg.core.errors import PcsegError
from pcseg.core.paths import as_text
from pcseg.core.progress import Progress
from pcseg.evaluation.comparison import PREDICTED, with_file
from pcseg.io import ReadOptions, open_labelled
from pcseg.pictures.colours import RIGHT, WRONG, Colour, class_colours, colour_of

Colouring = Literal["class", "confidence", "error"]

_RAMP: dict[float, Colour] = {
    0.4: WRONG,
    0.7: (250, 200, 60),
    0.9: (120, 195, 190),
    1: (60, 110, 180),
}
_NEIGHBOURS = 12  # that give a point its normal, for shading


class Painted(NamedTuple):
    xyz: np.ndarray
    colours: np.ndarray
    legend: dict[str, Colour]
    total: int  # the points of the whole scan


def check_viewer() -> None:
    instead = "Or draw a picture with `pcseg predict --preview` or `pcseg eval --report`."
    if not find_spec("open3d"):
        raise PcsegError(
            f'The viewer needs Open3D. In pcseg\'s folder, run: pip install ".[view]". {instead}'
        )
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & {
        k for k, v in os.environ.items() if v
    }:
        raise PcsegError(f"The viewer needs a display. Use a desktop, or `ssh -X`. {instead}")


def paint(
    path: Path,
    by: Colouring,
    truth: Path | None,
    field: str | None,
    most: int,
    reading: ReadOptions,
    progress: Progress,
) -> Painted:
    """Up to `most` of the scan's points, with a colour for each."""
    if (by == "error") != (truth is not None):
        raise PcsegError("--colour error and --truth FILE go together. Give both.")
    own = replace(reading, fields=("confidence",), label_field=field or reading.label_field)
    with open_labelled(path, own) as scan:
        share = most / max(scan.count, 1)
        if by == "confidence" and "confidence" not in scan.number_fields():
            raise PcsegError(
                f"{path} has no confidence. Label it with `pcseg predict --confidence`."
            )
        if truth:
            with open_labelled(truth, reading) as true:
                parts = [part.sample(share) for part in with_file(true, scan, progress)]
        else:
            with progress.stage("Reading", scan.count) as advance:
                parts = list(scan.map_parts(lambda part: part.sample(share), None, advance))
    cloud = Cloud.concatenate(parts)
    cloud = cloud[np.isfinite(cloud.xyz).all(axis=1)]
    if not len(cloud):
        raise PcsegError(f"{path} holds no point to show.")
    return Painted(cloud.xyz, *_colours(cloud, by, las=scan.asprs), scan.count)


def show(painted: Painted, title: str) -> None:
    """Returns when the window is closed."""
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise PcsegError(f"Open3D does not load: {error}. Install that library.") from error

    xyz = painted.xyz - np.median(painted.xyz, axis=0)  # the graphics card has only float32
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz))
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(_NEIGHBOURS))
    normals = np.asarray(cloud.normals)
    facing = normals @ [-0.45, 0.35, 0.82] * np.where(normals[:, 2] < 0, -1, 1)
    cloud.colors = open3d.utility.Vector3dVector(
        painted.colours / 255 * (0.7 + 0.36 * facing[:, None]).clip(0, 1)
    )
    window = open3d.visualization.Visualizer()
    if not window.create_window(f"pcseg: {as_text(title)}", 1400, 900):
        raise PcsegError("No window opens: the viewer needs a display with OpenGL 3.3.")
    # The camera is fitted to a cloud without strays.
    window.add_geometry(
        cloud.crop(
            open3d.geometry.AxisAlignedBoundingBox(*np.quantile(xyz, [0.001, 0.999], axis=0))
        )
    )
    window.clear_geometries()
    window.add_geometry(cloud, reset_bounding_box=False)
    look, camera = window.get_render_option(), window.get_view_control()
    look.point_size, look.light_on = 3 if len(xyz) > 500_000 else 4, False
    look.background_color = [0.11, 0.12, 0.14]
    camera.set_front([0.25, -0.7, 0.67])
    camera.set_up([0, 0, 1])
    camera.set_zoom(0.65)
    while window.poll_events():  # unlike `run`, this lets Ctrl-C through
        time.sleep(0.01)
    window.destroy_window()


def _colours(cloud: Cloud, by: Colouring, *, las: bool) -> tuple[np.ndarray, dict[str, Colour]]:
    def name_of(code: int) -> str:
        return asprs.name_of(code, asprs=las)

    if by == "error":
        wrong = cloud.codes != cloud.fields[PREDICTED]
        return np.where(wrong[:, None], WRONG, RIGHT), {"wrong": WRONG, "right": RIGHT}
    if by == "confidence":
        values, stops = np.nan_to_num(cloud.fields["confidence"]), list(_RAMP)
        bands = [np.interp(values, stops, band) for band in np.transpose(list(_RAMP.values()))]
        return np.column_stack(bands), {f"{stop:.0%} sure": _RAMP[stop] for stop in stops}
    legend = {name_of(code): colour_of(code, name_of(code)) for code in count_codes(cloud.codes)}
    return class_colours(cloud.codes, name_of), legend
