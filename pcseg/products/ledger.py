"""Which products are finished, which are left to make, and the files that hold them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.safe import atomic_write, check_new, check_writable
from pcseg.products.buildings import write_buildings
from pcseg.products.drafts import drafted
from pcseg.products.geotiff import Sheet, mosaic
from pcseg.products.inputs import Inputs
from pcseg.products.jobs import Job
from pcseg.products.order import Order
from pcseg.products.rasters import RASTERS
from pcseg.scene.blocks import Box
from pcseg.survey import manifest
from pcseg.survey.group import Group


class Ledger:
    """A product is made again once its scan, or one around it, has been corrected or added.

    Any other output that is in the way is a fault, unless the order says to overwrite it.
    """

    def __init__(
        self,
        order: Order,
        targets: Mapping[Path, Mapping[str, Path]],
        inputs: Inputs,
        neighbours: Mapping[Path, Sequence[Path]],
    ) -> None:
        self._order, self._targets, self._inputs = order, targets, inputs
        self._around = {
            source: manifest.digest(
                sorted(inputs.headers[n].stamp for n in neighbours.get(source, ()))
            )
            for source in inputs.headers
        }
        self.resolution, self.failed = order.resolution, dict(inputs.failed)
        self.pending: dict[Path, dict[str, Path]] = {}
        self.skipped: list[Path] = []
        for product in order.products:
            self._check_whole(product)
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
        return not self.resolution and any(product in RASTERS for product in self._order.products)

    def job(self, group: Group) -> Job:
        wanted = [path for path in group.paths if path in self.pending]
        return Job(
            group,
            {path: self.pending[path] for path in wanted},
            {path: self._inputs.headers[path] for path in wanted},
            {path: self._around[path] for path in wanted},
        )

    def write_wholes(self) -> dict[str, Path]:
        sources = [source for source in self._inputs.headers if source not in self.failed]
        if not sources:
            raise PcsegError(next(iter(self.failed.values())))
        for product in self._order.products:
            self._write_whole(product, [self._targets[source][product] for source in sources])
        return {product: self._order.whole(product) for product in self._order.products}

    def _is_left(self, source: Path, product: str, target: Path) -> bool:
        recipe = self._order.recipe(product)
        if self._order.overwrite:
            return True
        entry = manifest.entry_for(target)
        is_current = entry.get("input") == self._inputs.headers[source].stamp
        if entry.get("recipe") == recipe and (
            is_current or entry.get("source") == str(source.resolve())
        ):
            if product in RASTERS and not self.resolution:
                self.resolution = _sheet_of(target).resolution
            return not is_current or entry.get("neighbours") != self._around[source]
        if product in RASTERS:  # the lists of footprints are no user's files
            manifest.check_current(source, target, recipe)
            check_new(target, overwrite=False)
        return True

    def _check_whole(self, product: str) -> None:
        """pcseg replaces one that it wrote, but not one that has been edited since."""
        target = self._order.whole(product)
        check_writable(target, overwrite=self._order.overwrite or bool(manifest.entry_for(target)))

    def _write_whole(self, product: str, parts: list[Path]) -> None:
        order, frame, target = self._order, self._inputs.frame, self._order.whole(product)
        recipe = manifest.digest(
            [(str(part.relative_to(order.folder)), manifest.stamp(part)) for part in parts]
        )

        def publish(draft: Path) -> None:
            self._check_whole(product)
            manifest.record([], target, draft, recipe)

        if manifest.entry_for(target).get("recipe") == recipe:
            return
        if product in RASTERS:
            sheets = [(part.relative_to(order.folder), _sheet_of(part)) for part in parts]
            with atomic_write(target, publish) as file:
                file.write(mosaic(product, sheets, frame))
        else:
            with drafted(target, order.reading.temp_dir, publish) as draft:
                write_buildings(draft, parts, frame)


def _sheet_of(raster: Path) -> Sheet:
    if not (entry := manifest.entry_for(raster)):
        raise PcsegError(f"{raster}: was changed during the run. Repeat the command.")
    box, resolution = entry["sheet"]
    return Sheet(Box(*box), resolution)
