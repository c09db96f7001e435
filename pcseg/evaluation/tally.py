"""Adding up the comparisons of files, one part at a time."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.evaluation.codes import (
    NOISE,
    CodeMeanings,
    CodePairs,
    NamePairs,
    check_codes,
    count_pairs,
    kept_from_the_truth,
    scores_of,
)
from pcseg.evaluation.comparison import PREDICTED
from pcseg.evaluation.metrics import Scores, TerrainError
from pcseg.evaluation.terrain_error import terrain_error
from pcseg.io import Scan
from pcseg.model.class_map import ClassMap
from pcseg.pictures import PICTURE_POINTS
from pcseg.pictures.colours import Colour, colour_of
from pcseg.scene.part import Part
from pcseg.scene.screening import store_parts

if TYPE_CHECKING:
    from pcseg.evaluation.maps import Maps

_GRID_SIZE = 0.5  # which gives the terrain 1 m pixels
_MAPPED_FILES = 3


class Tally:
    def __init__(self, class_map: ClassMap, threads: int | None, *, draws: bool) -> None:
        self._class_map, self._threads, self._draws = class_map, threads, draws
        self._files: dict[str, tuple[NamePairs, TerrainError]] = {}
        self._ranks: dict[str, int] = {}  # of the classes
        self._unjudged: set[str] = set()
        self.kept_codes: set[int] = set()
        self.maps: dict[str, Maps] = {}  # of the files with the most errors, worst first

    def add(self, scan: Scan, comparison: Iterable[Cloud], *, blind: bool = True) -> None:
        """Unless the prediction is known to be `blind`, it may have kept some of the truth."""

        def pack(cloud: Cloud) -> tuple[CodePairs, Part]:
            share = self._draws * PICTURE_POINTS / max(scan.count, 1)
            part = Part.of(cloud, None, _GRID_SIZE, scan.spill, sample_share=share)
            return count_pairs(cloud.codes, cloud.fields[PREDICTED]), part

        meanings, name = CodeMeanings(scan.path, self._class_map, las=scan.asprs), str(scan.path)
        pairs, parts = CodePairs(), []
        for counted, part in map_ahead(pack, comparison, self._threads):
            pairs += counted
            parts.append(part)
            check_codes(scan.path, pairs)
        if not blind and scan.asprs:
            meanings.leave_out(kept := kept_from_the_truth(pairs))
            self.kept_codes.update(kept)
            self._unjudged.update(meanings.classes(*p)[1] for p in pairs if p[1] in kept)
        for rank, point_class in enumerate(meanings.classes_in(pairs)):
            self._ranks[point_class.name] = (
                rank if self._class_map.classes else point_class.codes[0]
            )
        if any(meanings.classes(*pair)[1] == NOISE for pair in pairs) and NOISE not in self._ranks:
            self._ranks[NOISE] = len(self._ranks)
            self._unjudged.add(NOISE)
        store, terrain = store_parts(parts, _GRID_SIZE, scan.spill, self._threads), TerrainError()
        possible = {true: meanings.possible(true) for true, _ in pairs}
        if true_ground := {
            true
            for true, names in possible.items()
            if names and all(map(meanings.is_terrain, names))
        }:
            said = {pair[1] for pair in pairs if meanings.is_terrain(meanings.classes(*pair)[1])}
            terrain = terrain_error(store, true_ground, said, self._threads)
        self._files[name] = meanings.name_pairs(pairs), terrain
        worst = sorted([*self.maps, name], key=self._errors, reverse=True)[:_MAPPED_FILES]
        if self._draws and name in worst and len(store.sample):
            from pcseg.evaluation.maps import draw_maps

            self.maps[name] = draw_maps(store, meanings, pairs, self.colours)
            self.maps = {name: self.maps[name] for name in worst}

    @property
    def colours(self) -> dict[str, Colour]:
        return {name: colour_of(rank, name) for name, rank in self._ranks.items()}

    def scores(self) -> Scores:
        names = sorted(self._ranks, key=self._ranks.__getitem__)
        unjudged = frozenset(self._unjudged)
        files = {
            name: replace(scores_of(pairs, names), terrain=terrain, unjudged=unjudged)
            for name, (pairs, terrain) in self._files.items()
        }
        total = scores_of(sum((pairs for pairs, _ in self._files.values()), NamePairs()), names)
        if not total.confusion.any():
            raise PcsegError("No point of the truth has a class to score. Give classified scans.")
        terrain = sum((own.terrain for own in files.values()), TerrainError())
        return replace(total, terrain=terrain, files=files, unjudged=unjudged)

    def _errors(self, name: str) -> int:
        return sum(n for (true, said), n in self._files[name][0].items() if true and true != said)
