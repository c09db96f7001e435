"""A scene that holds the file's class of each point, and beside it the model's."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.parallel import map_ahead
from pcseg.core.spill import Spill
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN, role_of
from pcseg.prediction.labelling import Labelling
from pcseg.scene.part import Part
from pcseg.scene.screening import store_parts
from pcseg.scene.store import Store

MODEL, CONFIDENCE = "model", "confidence"  # fields of the store

UNCLASSIFIED, GROUND, WATER, BUILDING, BRIDGE = range(5)  # the first kinds

_USED = 0.1  # of the points that the model gives a kind
_CODES = 2**16  # any other is unclassified


def with_opinions(
    own: Collection[Path],
    labelling: Labelling,
    spill: Spill,
    threads: int | None,
) -> Store:
    """Unlike the model's store, it keeps noise that the file takes for something else."""

    def add(part: Part) -> Part:
        labels = labelling.of(part, las=False).labels
        fields = {
            MODEL: labels.codes,
            CONFIDENCE: np.where(labels.kept, 1, labels.fields[CONFIDENCE]),
        }
        columns = part.columns[: len(part.columns) - len(part.field_names)]
        columns += map(spill.put, fields.values())
        sample = replace(part.sample[:0], fields={name: own[:0] for name, own in fields.items()})
        return replace(part, columns=columns, field_names=list(fields), sample=sample)

    labelled = list(map_ahead(add, labelling.classes.store.parts, threads))
    context = [part for part in labelled if part.source not in own]
    labelled = [part for part in labelled if part.source in own]
    return store_parts(labelled, labelling.card.grid_size, spill, threads, context=context)


class Kinds:
    """Codes that mean the same to a reviewer, such as the three of vegetation, are one kind.

    A file that has no class for roofs is not wrong to leave them unclassified. So a kind that the
    files have next to none of counts as unclassified, or as ground if it is water.
    """

    def __init__(self, card: Card, parts: Sequence[Part]) -> None:
        names = {code: str(role_of("", code, las=True)) for code in range(asprs.USER_DEFINED)}
        for own in card.classes:
            is_named = own.role == "other" and own.codes[0] != asprs.UNCLASSIFIED
            names |= dict.fromkeys(own.codes, own.name if is_named else str(own.role))
        kinds = list(dict.fromkeys(["other", *TERRAIN, "building", "bridge", *names.values()]))
        self._kinds = np.zeros(_CODES + 1, np.uint8)
        for code in filter(_CODES.__gt__, names):
            self._kinds[code] = kinds.index(names[code])
        pairs = np.zeros((len(kinds), len(kinds)))  # the points of each kind, by the model's
        for cloud in (part.placed() for part in parts):
            keys = self.of(cloud.codes) * np.intp(len(kinds)) + self.of(cloud.fields[MODEL])
            pairs += np.bincount(keys, minlength=pairs.size).reshape(pairs.shape)
        held, said = pairs.sum(axis=1), pairs.sum(axis=0)
        self._seen = np.where(held > _USED * said, np.arange(len(kinds)), UNCLASSIFIED)
        self._seen[[GROUND, WATER]] = GROUND, self._seen[WATER] or GROUND
        # A difference that is found all over the files is more a convention than a mistake.
        self.rarity = 1 - pairs / np.maximum(said, 1) / 2

    def __len__(self) -> int:
        return len(self._seen)

    def of(self, codes: np.ndarray) -> np.ndarray:
        return self._kinds.take(codes.view(f"u{codes.itemsize}"), mode="clip")

    def as_used(self, kinds: np.ndarray) -> np.ndarray:
        return self._seen.take(kinds)

    def is_ground(self, codes: np.ndarray) -> np.ndarray:
        return is_terrain(self.of(codes))


def is_terrain(kinds: np.ndarray) -> np.ndarray:
    return (kinds == GROUND) | (kinds == WATER)
