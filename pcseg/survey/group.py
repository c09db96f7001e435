"""Neighbouring files that are read into one scene, and labelled as if they were one file."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.progress import Progress
from pcseg.core.spill import Spill
from pcseg.io import ReadOptions, Scan, open_scan
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.options import Options
from pcseg.prediction.pipeline import label_scene
from pcseg.prediction.reading import ViewOf, note_missing_trust, read_scan
from pcseg.runtime import Runner
from pcseg.scene.part import Part
from pcseg.survey.levels import level_sets, steps_between_files
from pcseg.survey.neighbours import enclosing
from pcseg.survey.rims import Rim
from pcseg.survey.workers import Here


@dataclass(frozen=True)
class Group:
    paths: tuple[Path, ...]
    rims: Sequence[Rim] = ()  # of the files around it
    bounds: Mapping[Path, np.ndarray] = field(default_factory=dict)  # of both, if it has others


class OpenGroup:
    """A file that cannot be read is among the `faults`, and the others go on without it."""

    def __init__(
        self, group: Group, runner: Runner, options: Options, reading: ReadOptions
    ) -> None:
        self._group, self._runner, self._options, self._reading = group, runner, options, reading
        self._open = ExitStack()
        self._spill = self._open.enter_context(Spill(reading.temp_dir))
        self.scans: dict[Path, Scan] = {}
        self.parts: dict[Path, list[Part]] = {}
        self.faults: dict[Path, PcsegError] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def read(self, view_of: ViewOf, copied: Collection[Path], progress: Progress) -> None:
        """`copied` are the files that will be written out again."""
        card, group = self._runner.card, self._group

        def read_file(path: Path, threads: int | None) -> list[Part]:
            scan = self._open.enter_context(open_scan(path, self._reading, self._spill))
            self.scans[path] = scan
            if path in copied:
                scan.expect_second_pass()
            parts = read_scan(scan, card, view_of(scan, card), threads, progress)
            note_missing_trust(scan, parts, card, self._options, progress)
            return [replace(p, sample=p.sample.sample(1 / len(group.paths))) for p in parts]

        outcomes = dict(Here(self._options.threads).map(read_file, {p: p for p in group.paths}))
        for path in group.paths:
            if isinstance(outcome := outcomes[path], CannotWrite):
                raise outcome  # the others would lose their context in silence
            if isinstance(outcome, PcsegError):
                self.faults[path] = outcome
            else:
                self.parts[path] = outcome
        for rim in group.rims:
            clouds = rim.clouds(card, enclosing([group.bounds[path] for path in group.paths]))
            self.parts[rim.source] = [
                Part.of(cloud, None, card.grid_size, self._spill, source=rim.source)
                for cloud in (cloud.vouching_for(self._options.trust) for cloud in clouds)
            ]

    def label(
        self, wanted: Collection[Path], progress: Progress
    ) -> Iterator[tuple[list[Path], Labelling]]:
        """All at once, unless some lie at other heights than their neighbours."""
        own = [path for path in self._group.paths if path in self.parts]
        steps = steps_between_files(
            own,
            self.parts,
            self._group.bounds,
            self._runner.card.grid_size,
            self._spill,
            self._options.threads,
        )
        for path in own:
            for other, step in steps[path].items() if path in wanted else ():
                progress.note(
                    f"{path}: labelled without {other}, which lies {abs(step):.2f} m "
                    f"{'higher' if step > 0 else 'lower'}, as another epoch or datum would"
                )
        for paths in level_sets(own, steps):
            left_out = {*paths, *(other for path in paths for other in steps[path])}
            if asked := [path for path in paths if path in wanted]:
                others = [path for path in self.parts if path not in left_out]
                parts, context = (
                    [p for f in run for p in self.parts[f]] for run in (paths, others)
                )
                yield (
                    asked,
                    label_scene(parts, context, self._spill, self._runner, self._options, progress),
                )
