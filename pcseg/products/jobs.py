"""What a worker makes of one group of files, here or on another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import shapely

from pcseg.core.errors import PcsegError
from pcseg.core.parallel import run_all
from pcseg.core.paths import make_folder
from pcseg.core.progress import Advance, Notes
from pcseg.core.safe import LastLook, atomic_write, check_new
from pcseg.core.spill import Spill
from pcseg.products.buildings import encode
from pcseg.products.drafts import drafted
from pcseg.products.footprints import footprints
from pcseg.products.geotiff import Sheet, remove_caches
from pcseg.products.inputs import Header
from pcseg.products.request import RASTERS, Request
from pcseg.products.scene_rasters import SceneRasters, default_resolution
from pcseg.products.scenes import LabelledScene, read_scenes
from pcseg.survey import manifest
from pcseg.survey.group import Group


@dataclass(frozen=True)
class Job:
    group: Group
    targets: Mapping[Path, Mapping[str, Path]]  # what is left to make of each file
    headers: Mapping[Path, Header]  # of those files
    neighbours: Mapping[Path, str]  # a digest of the files around each
    resolution: float | None = None  # until a group has chosen it


@dataclass
class Outcome:
    resolution: float | None
    notes: list[str]
    faults: dict[Path, PcsegError] = field(default_factory=dict)


def make_group(request: Request, advance: Advance, job: Job, threads: int | None) -> Outcome:
    files = len(job.targets)
    notes = Notes(advance, Reading=0.5 * files / len(job.group.paths), Rasters=0.5 * files)
    outcome, frame = Outcome(job.resolution, notes.messages), next(iter(job.headers.values())).frame
    faults = outcome.faults

    def make_rasters(scene: LabelledScene, wanted: list[tuple[Path, str]]) -> None:
        outcome.resolution = outcome.resolution or default_resolution(scene, frame)
        made = SceneRasters(scene, frame, outcome.resolution, wanted, threads, notes)
        faults.update(made.faults)

        def write(output: tuple[Path, str]) -> None:
            target, publish = _output(request, job, *output, made.sheet(output[0]))
            with drafted(target, request.reading.temp_dir, publish) as draft:
                made.write(draft, *output)

        run_all(write, [output for output in wanted if output[0] not in faults], threads)

    def make_buildings(scene: LabelledScene, sources: list[Path]) -> None:
        found = list(footprints(scene, threads))
        tree = shapely.STRtree([own.outline for own in found])
        for source in sources:
            rows = sorted(tree.query(shapely.box(*scene.extents[source])))
            with atomic_write(*_output(request, job, source, "buildings")) as file:
                file.write(encode((found[row] for row in rows), frame))

    with Spill(request.reading.temp_dir) as spill:
        for scene in read_scenes(job.group, frame, request, spill, threads, notes, faults):
            for source in scene.unlabelled if set(request.products) != {"dsm"} else ():
                faults[source] = PcsegError(
                    f"{source}: has no classes. Label it with `pcseg predict` first, "
                    "or ask only for --make dsm."
                )
            sound = [source for source in scene.extents if source not in faults]
            wanted = [(s, product) for s in sound for product in job.targets.get(s, ())]
            if rasters := [output for output in wanted if output[1] in RASTERS]:
                make_rasters(scene, rasters)
            if sources := [s for s, name in wanted if name not in RASTERS and s not in faults]:
                make_buildings(scene, sources)
    return outcome


def _output(
    request: Request, job: Job, source: Path, product: str, sheet: Sheet | None = None
) -> tuple[Path, LastLook]:
    """The target, and what enters its finished draft in the manifest."""
    target, recipe = job.targets[source][product], request.recipe(product)

    def publish(draft: Path) -> None:
        is_own = product not in RASTERS or manifest.entry_for(target).get("recipe") == recipe
        check_new(target, overwrite=request.overwrite or is_own)
        origin = {
            "source": str(source.resolve()),
            "neighbours": job.neighbours[source],
            "sheet": sheet,
        }
        manifest.record(job.headers[source].stamp, target, draft, recipe, **origin)
        remove_caches(target)

    make_folder(target.parent)
    return target, publish
