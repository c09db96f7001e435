"""Which products are finished, which are left to make, and the files that hold them all."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pcseg.core.errors import PcsegError
from pcseg.core.safe import atomic_write, check_new, check_writable
from pcseg.products.buildings import write_buildings
from pcseg.products.drafts import drafted
from pcseg.products.geotiff import Sheet, mosaic, remove_caches
from pcseg.products.inputs import Inputs
from pcseg.products.jobs import Job
from pcseg.products.request import RASTERS, Request
from pcseg.scene.blocks import Box
from pcseg.survey import manifest
from pcseg.survey.group import Group


class Plan:
    """A product is made again once its scan, or one around it, has been corrected or added.

    Any other output that is in the way is a fault, unless the request says to overwrite it.
    """

    def __init__(
        self,
        request: Request,
        targets: Mapping[Path, Mapping[str, Path]],
        inputs: Inputs,
        neighbours: Mapping[Path, Sequence[Path]],
    ) -> None:
        self._request, self._targets, self._inputs = request, targets, inputs
        self._around = {
            source: manifest.digest(
                sorted(inputs.headers[n].stamp for n in neighbours.get(source, ()))
            )
            for source in inputs.headers
        }
        self.resolution, self.failed = request.resolution, dict(inputs.failed)
        self.pending: dict[Path, dict[str, Path]] = {}
        self.skipped: list[Path] = []
        for product in request.products:
            self._check_whole(product)
        self.notes = [] if request.overwrite else list(self._check_earlier_scans())
        for source in inputs.headers:
            try:
                left = {p: t for p, t in targets[source].items() if self._is_left(source, p, t)}
            except PcsegError as error:
                self.failed[source] = str(error)
                continue
            if left:
                self.pending[source] = left
            else:
                self.skipped.append(source)

    @property
    def lacks_resolution(self) -> bool:
        return not self.resolution and any(product in RASTERS for product in self._request.products)

    def job(self, group: Group) -> Job:
        wanted = [path for path in group.paths if path in self.pending]
        return Job(
            group,
            {path: self.pending[path] for path in wanted},
            {path: self._inputs.headers[path] for path in wanted},
            {path: self._around[path] for path in wanted},
        )

    def write_wholes(self) -> dict[str, Path]:
        if self.failed.keys() >= self._inputs.headers.keys():
            raise PcsegError(next(iter(self.failed.values())))
        for product in self._request.products:
            parts = {source: own[product] for source, own in self._targets.items()}
            self._write_whole(product, {s: p for s, p in parts.items() if self._belongs(s, p)})
        return {product: self._request.whole(product) for product in self._request.products}

    def _belongs(self, source: Path, part: Path) -> bool:
        """A scan that fails now leaves no hole where an earlier run has made its part."""
        if source not in self.failed:
            return source in self._inputs.headers
        entry = manifest.recorded(part)
        return entry.get("source") == str(source.resolve()) and self._fits(entry)

    def _fits(self, entry: Mapping[str, Any]) -> bool:
        return not entry["sheet"] or _sheet_in(entry).resolution == self.resolution

    def _is_left(self, source: Path, product: str, target: Path) -> bool:
        recipe = self._request.recipe(product)
        if self._request.overwrite:
            return True
        entry = manifest.entry_for(target)
        is_current = entry.get("input") == self._inputs.headers[source].stamp
        if entry.get("recipe") == recipe and (
            is_current or entry.get("source") == str(source.resolve())
        ):
            if product in RASTERS and not self.resolution:
                self.resolution = _sheet_in(entry).resolution
            is_current &= entry.get("neighbours") == self._around[source]
            return not (is_current and self._fits(entry))
        if product in RASTERS:  # the lists of footprints are no user's files
            manifest.check_current(source, target, recipe)
            check_new(target, overwrite=False)
        return True

    def _check_earlier_scans(self) -> Iterator[str]:
        """A run on just the corrected tile would drop all the others. Remarks on removed ones."""
        request, earlier = self._request, dict[str, str]()
        for product in request.products:
            earlier |= manifest.recorded(request.whole(product)).get("parts", {})
        own = {_name(request, part) for parts in self._targets.values() for part in parts.values()}
        others = {source for part, source in earlier.items() if part not in own}
        if left_out := sorted(source for source in others if Path(source).exists()):
            raise PcsegError(
                f"{request.folder}: also holds the products of {left_out[0]}"
                f"{f' and {len(left_out) - 1:,} more' if left_out[1:] else ''}. Name all the "
                "scans, and the finished ones are skipped. Or choose another folder, or pass "
                "--overwrite to drop them."
            )
        for source in sorted(others):
            yield f"{source}: is gone and left out. Delete its rasters before you deliver."

    def _check_whole(self, product: str) -> None:
        """A GIS saves its statistics in a VRT, so only a layer's changes can be someone's work."""
        target = self._request.whole(product)
        entry, overwrite = manifest.recorded(target), self._request.overwrite
        if entry and not (entry["is_intact"] or product in RASTERS or overwrite):
            raise PcsegError(
                f"{target}: has been changed since pcseg wrote it. Move it away, or delete it."
            )
        check_writable(target, overwrite=overwrite or bool(entry))

    def _write_whole(self, product: str, parts: Mapping[Path, Path]) -> None:
        request, frame, target = self._request, self._inputs.frame, self._request.whole(product)
        sources = {_name(request, part): str(source.resolve()) for source, part in parts.items()}
        recipe = manifest.digest(sources, [manifest.stamp(part) for part in parts.values()])

        def publish(draft: Path) -> None:
            self._check_whole(product)
            manifest.record([], target, draft, recipe, parts=sources)
            remove_caches(target)

        if manifest.entry_for(target).get("recipe") == recipe:
            return
        if product in RASTERS:
            sheets = [(Path(name), _sheet_of(request.folder / name)) for name in sources]
            with atomic_write(target, publish) as file:
                file.write(mosaic(product, sheets, frame))
        else:
            with drafted(target, request.reading.temp_dir, publish) as draft:
                write_buildings(draft, parts.values(), frame)


def _name(request: Request, part: Path) -> str:
    return part.relative_to(request.folder).as_posix()


def _sheet_of(raster: Path) -> Sheet:
    if not (entry := manifest.recorded(raster)):
        raise PcsegError(f"{raster}: was removed during the run. Repeat the command.")
    return _sheet_in(entry)


def _sheet_in(entry: Mapping[str, Any]) -> Sheet:
    box, resolution = entry["sheet"]
    return Sheet(Box(*box), resolution)
