"""A caller's own points as a Source. They are copied a part at a time, and never changed."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pcseg.core.cloud import Cloud, part_spans
from pcseg.core.fields import plain_name
from pcseg.core.spill import Spill
from pcseg.io.crs.axes import AXES
from pcseg.io.crs.reference import METRE, Reference
from pcseg.io.faults import Fault, reading
from pcseg.io.ply.roles import cloud_of, find_roles
from pcseg.io.source import Piece, ReadOptions, Source

if TYPE_CHECKING:
    import laspy

type Points = np.ndarray | Cloud | laspy.LasData

_NAME = "The cloud"
_WITHHELD_FLAG = 0x04  # of PDAL's ClassFlags
_PDAL_NAMES = {"nir": "infrared"}


def open_points(points: Points, options: ReadOptions, spill: Spill | None = None) -> Source:
    with reading(_NAME):
        if isinstance(points, Cloud):
            return _of_cloud(points.checked(), options, spill, las=True)
        if type(points).__module__.startswith("laspy."):
            from pcseg.io.las.data import LasDataSource  # laspy is slow to import

            return LasDataSource(_NAME, points, options, spill)
        try:
            array = np.asarray(points)
        except TypeError, ValueError:
            raise Fault("it is not one array. Join its parts with numpy.concatenate.") from None
        if array.dtype.names:
            return _of_structured(array, options, spill)
        return _of_cloud(Cloud.from_xyz(array), options, spill, las=False)


class _Columns(Source):
    def __init__(
        self,
        roles: Mapping[str, np.ndarray],
        fields: Mapping[str, np.ndarray],
        stated: list[Reference],
        options: ReadOptions,
        spill: Spill | None,
        *,
        las: bool,
    ) -> None:
        super().__init__(_NAME, len(roles["x"]), stated, options, spill)
        self.asprs, self.has_labels, self._roles = las, "codes" in roles, roles
        by_name = {plain_name(name): values for name, values in reversed([*fields.items()])}
        self._fields = {
            name: by_name[spelling]
            for name in options.fields
            for spelling in (_PDAL_NAMES.get(name), plain_name(name))
            if spelling in by_name
        }

    def _pieces(self) -> Iterator[Piece]:
        return (partial(self._unpack, span) for span in part_spans(self.count))

    def _unpack(self, span: slice) -> Cloud:
        roles, fields = (
            {name: values[span] for name, values in columns.items()}
            for columns in (self._roles, self._fields)
        )
        is_bytes = "codes" not in roles or roles["codes"].dtype == np.uint8
        return cloud_of(roles, fields, np.uint8 if is_bytes else np.int32)


def _of_cloud(cloud: Cloud, options: ReadOptions, spill: Spill | None, *, las: bool) -> Source:
    names = ("return_number", "number_of_returns", "codes", "withheld") if las else ()
    roles = dict(zip(AXES, cloud.xyz.T, strict=True)) | {n: getattr(cloud, n) for n in names}
    return _Columns(roles, cloud.fields, [Reference(horizontal=METRE)], options, spill, las=las)


def _of_structured(array: np.ndarray, options: ReadOptions, spill: Spill | None) -> Source:
    columns = {name: array[name] for name in array.dtype.names or ()}
    columns = {name: c for name, c in columns.items() if c.ndim == 1 and c.dtype.kind in "fiub"}
    if array.ndim != 1:
        raise Fault(
            f"it has the shape {array.shape}. Give one record for each point, as PDAL's arrays[0]."
        )
    if "bit_fields" in columns:
        raise Fault("it holds laspy's raw records, which have no scale. Pass the LasData itself.")
    places = find_roles({name: n for n, name in enumerate(columns)}, options.label_field)
    roles = {role: [*columns.values()][place] for role, place in places.items()}
    if "ClassFlags" in columns:
        roles.setdefault("withheld", columns["ClassFlags"].astype(np.uint8) & _WITHHELD_FLAG > 0)
    las = "classification" in map(str.lower, columns)
    return _Columns(roles, columns, [], options, spill, las=las)
