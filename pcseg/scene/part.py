"""Some of an input's points, sorted by block and spilled."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.spill import Spill, Spilled
from pcseg.scene.blocks import Box, keys_in
from pcseg.scene.runs import expand_runs, take_runs
from pcseg.scene.scene import Scene

BYTES_PER_POINT = 37  # without fields


@dataclass(frozen=True, eq=False)
class Part:
    """Points in the order of their blocks, then those that are in none."""

    source: Hashable  # the same for the parts of one file
    count: int
    columns: list[Spilled]
    field_names: list[str]
    rows: Spilled  # where each point came in the input's part
    pixels: Spilled  # of each point, in its block
    index: Spilled  # the key of each block, its first point and the end of its points
    box: Box
    has_returns: bool
    sample: Cloud

    @classmethod
    def of(
        cls,
        cloud: Cloud,
        usable: np.ndarray | None,
        grid_size: float,
        spill: Spill,
        *,
        source: Hashable = None,
        sample_share: float = 0,
    ) -> Self:
        scene = Scene(cloud, grid_size, usable)
        placed = scene.rows_in(np.arange(len(scene.keys)))
        rows = np.concatenate([placed, np.flatnonzero(scene.block_of_point < 0).astype(np.uint32)])
        cloud, ends = cloud[rows], scene.counts.cumsum()
        return cls(
            source=source,
            count=len(cloud),
            columns=list(map(spill.put, cloud.columns)),
            field_names=list(cloud.fields),
            rows=spill.put(rows),
            pixels=spill.put(scene.pixel_of_point.take(rows)),
            index=spill.put(np.stack([scene.keys, ends - scene.counts, ends])),
            box=Box.around(scene.positions) if len(placed) else Box(0, 0, 0, 0),
            has_returns=scene.has_returns,
            sample=cloud[: len(placed)].sample(sample_share),
        )

    def read(self) -> Cloud:
        return Cloud.from_columns((column() for column in self.columns), self.field_names)

    def placed(self) -> Cloud:
        """The points that are in a block."""
        return self.read()[: self.index()[2].max(initial=0)]

    def runs_in(self, box: Box, wanted: np.ndarray | None = None) -> np.ndarray:
        """The index of its blocks in the box. With `wanted`, only of those with these keys."""
        index = self.index()
        runs = index.take(expand_runs(*keys_in(index[0], box)), axis=1)
        if wanted is None:
            return runs
        return runs.compress(np.isin(runs[0], wanted, assume_unique=True, kind="sort"), axis=1)

    def take(self, starts: np.ndarray, ends: np.ndarray) -> Cloud:
        columns = (take_runs(column(), starts, ends) for column in self.columns)
        return Cloud.from_columns(columns, self.field_names)
