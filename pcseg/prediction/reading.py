"""From a scan or a cloud to the parts of a store."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, has_code
from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.io import Scan, Source
from pcseg.io.faults import reading
from pcseg.model.card import Card
from pcseg.prediction.domain import remarks
from pcseg.prediction.options import Options
from pcseg.prediction.trust import ground_codes
from pcseg.scene.fields import rescaling, usable_values
from pcseg.scene.part import BYTES_PER_POINT, Part
from pcseg.scene.scene import SAMPLE_POINTS

# What of a part the network may see: the part itself, and which of its points are usable.
View = Callable[[Cloud], tuple[Cloud, np.ndarray | None]]
ViewOf = Callable[[Scan, Card], View]


def usual_view(card: Card, options: Options, *, las: bool, labelled: bool) -> View:
    own_codes = [code for code in (*card.codes, *options.relabel) if code >= asprs.USER_DEFINED]
    noise = set(asprs.noise_codes(las=las)) - set(options.relabel)

    def view(cloud: Cloud) -> tuple[Cloud, np.ndarray]:
        if not labelled and 0 in card.codes:
            # A point that gets no label keeps its code, which must then be none of the model's.
            blank = np.full(len(cloud), max(255, max(card.codes) + 1), np.int32)
            cloud = replace(cloud, codes=blank)
        usable = cloud.is_usable(noise)
        if las and options.keeps_other_codes:  # a survey's own codes often mark its artefacts
            usable &= (cloud.codes < asprs.USER_DEFINED) | has_code(cloud.codes, own_codes)
        return cloud.vouching_for(options.trust), usable

    return view


def scan_view(options: Options, scan: Source, card: Card) -> View:
    return usual_view(card, options, las=scan.asprs, labelled=scan.has_labels)


def read_scan(
    scan: Source, card: Card, view: View, threads: int | None, progress: Progress
) -> list[Part]:
    def pack(cloud: Cloud) -> Part:
        cloud, usable = view(cloud)
        return Part.of(
            cloud, usable, card.grid_size, scan.spill, source=scan.name, sample_share=share
        )

    share = SAMPLE_POINTS / max(scan.count, 1)
    scan.spill.expect(scan.count * (BYTES_PER_POINT + 4 * len(card.fields)))
    with progress.stage("Reading", scan.count) as advance:
        parts = list(scan.map_parts(pack, threads, advance))
    sample = Cloud.concatenate([part.sample for part in parts])
    with reading(scan.name):
        for note in chain(scan.notes, remarks(sample, scan.count, card, scan.up)):
            progress.note(f"{scan.name}: {note}")
    _to_the_models_depth(parts, sample, card)
    return parts


def check_labels(scan: Source, options: Options) -> None:
    if options.trust and not scan.has_labels:
        raise PcsegError(
            f"{scan.name}: has no labels to trust. "
            "Name their field with --label-field, or drop --trust."
        )


def note_missing_trust(
    scan: Source, parts: list[Part], card: Card, options: Options, progress: Progress
) -> None:
    """Many a tile has no water or no bridge, but few have no ground."""
    needed = ground_codes(card, options.trust) or options.trust
    if needed and not any(has_code(part.read().codes, needed).any() for part in parts):
        progress.note(
            f"{scan.name}: no point has the trusted code {' or '.join(map(str, needed))}, "
            "so none gets it. Drop it from --trust to have it predicted."
        )


def _to_the_models_depth(parts: list[Part], sample: Cloud, card: Card) -> None:
    """Files that are labelled together may hold a field in 8 bits, in 16, or as a constant."""
    for field in card.fields:
        usual = usable_values(sample, field.name)
        factor = rescaling(usual, field.name, field.centre) if len(usual) else np.nan
        for part in parts if factor != 1 and field.name in sample.fields else ():
            for cloud in part.read(), part.sample:
                cloud.fields[field.name][:] *= factor
