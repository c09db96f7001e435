"""The settings that the data decides, where the user leaves them open."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.fields import COLOURS, plain_name
from pcseg.io import ReadOptions
from pcseg.model.card import Card, Domain, InputField
from pcseg.model.config import Config
from pcseg.scene.fields import rescaling, usable_values
from pcseg.training.classes import extended_classes, find_classes
from pcseg.training.dataset import LabelledScan

# What sensors measure. Other fields, such as an object's number, may give the labels away.
MEASURED_FIELDS = (
    "intensity", *COLOURS, "nir", "reflectance", "amplitude", "deviation", "echo_width",
    "pulse_width",
)  # fmt: skip

SPARSEST = 0.04  # points in the area of a cell, below which nothing is thinned

_GRID_SIZES = np.array([0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 2, 5])
_AIRBORNE_GRID = 0.75
_CELLS_ACROSS = 100  # of a typical scan, at least
_CROP_SIDE = 56  # cells
_RATE_TO_CORRECT, _RATE_TO_EXTEND = 0.002, 0.008  # new classes and fields start from nothing
_SLIVER = 0.01  # of the largest scan's points; a smaller one says nothing of the survey


def choose(
    scans: Sequence[LabelledScan], config: Config, base: Card | None, reading: ReadOptions
) -> Config:
    """`base` is the model to fine-tune."""
    largest = max(scan.count for scan in scans)
    density, width = np.median([s.measures for s in scans if s.count >= _SLIVER * largest], axis=0)
    config = config.completed(grid_size=_grid_size(density, width))
    has_returns = any((scan.census.sample.number_of_returns > 1).any() for scan in scans)
    inherited = [field.name for field in (base.fields if base else ())]
    found = [name for name in MEASURED_FIELDS if name not in inherited and _scans_with(name, scans)]
    crop_cells = round(_CROP_SIDE**2 * cells_per_column(density, config), -2)
    choices: dict[str, Any] = {
        "features": ["heights", *(["returns"] if has_returns else []), "walls", "relief"],
        "before": ["gross_noise"],
        "fields": inherited + found,
        "crop_cells": int(np.clip(crop_cells, 2_000, 6_000)),
    }
    if not config.classes and base:
        choices["classes"] = extended_classes(base.classes, scans, config, reading)
    elif not config.classes:
        choices["classes"] = find_classes(scans, config)
    if config.retain and base and (config.classes or choices["classes"]) == base.classes:
        # With a field of this sensor, the model would be misled by another's.
        choices |= {"fields": inherited, "learning_rate": _RATE_TO_CORRECT}
    return config.completed(**choices).completed(learning_rate=_RATE_TO_EXTEND)


def cells_per_column(density: float, config: Config) -> float:
    """Dense surfaces fill about two cells of each column."""
    return 1 / (1 / 2 + 1 / max(density * (config.grid_size or 1) ** 2, 1e-9))


def input_fields(
    scans: Sequence[LabelledScan], names: Sequence[str], base: Card | None
) -> list[InputField]:
    inherited = {field.name: field for field in (base.fields if base else ())}
    return [inherited.get(name) or _input_field(name, scans) for name in names]


def unused_fields(scans: Sequence[LabelledScan], config: Config) -> list[str]:
    known = set(map(plain_name, (*MEASURED_FIELDS, *(config.fields or ()))))
    return sorted({name for scan in scans for name in scan.fields if plain_name(name) not in known})


def domain_of(scans: Sequence[LabelledScan], config: Config, base: Card | None) -> Domain:
    densities, widths = np.transpose([scan.measures for scan in scans if scan.measures.density])
    thinned = max(densities.min() / config.thinning, SPARSEST / (config.grid_size or 1) ** 2)
    seen = [(min(densities.min(), thinned), densities.max(), widths.min())]
    seen += [tuple(base.domain.model_dump().values())] if base and base.domain else []
    least, most, width = np.transpose(seen)
    return Domain(
        least_density=float(f"{least.min():.2g}"), most_density=most.max(), least_width=width.min()
    )


def _grid_size(density: float, width: float) -> float:
    """0.75 m suits airborne scans. Denser or smaller ones get less, and sparser ones more."""
    spacing = max(density, 1e-9) ** -0.5
    wanted = max(min(_AIRBORNE_GRID, 4 * spacing, width / _CELLS_ACROSS), spacing / 5, 1e-3)
    return float(_GRID_SIZES[np.abs(np.log(_GRID_SIZES / wanted)).argmin()])


def _scans_with(name: str, scans: Sequence[LabelledScan]) -> list[np.ndarray]:
    return [values for scan in scans if len(values := usable_values(scan.census.sample, name))]


def _input_field(name: str, scans: Sequence[LabelledScan]) -> InputField:
    if not (samples := _scans_with(name, scans)):
        present = ", ".join(sorted({field for scan in scans for field in scan.fields})) or "none"
        raise PcsegError(f"No scan has a field {name!r} that varies. Their fields: {present}.")
    usual = np.quantile([values.mean() for values in samples], 0.5, method="higher")
    values = np.concatenate([values * rescaling(values, name, usual) for values in samples])
    central = values.clip(*np.quantile(values, [0.005, 0.995]))
    return InputField(name=name, centre=central.mean(), spread=central.std() or values.std())
