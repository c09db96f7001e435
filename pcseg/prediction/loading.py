"""From a scan or a cloud, and the context around it, to a stored scene."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.io import Scan
from pcseg.parallel import map_ahead
from pcseg.prediction.domain import remarks
from pcseg.progress import Progress
from pcseg.scene.scene import SAMPLE_POINTS
from pcseg.scene.store import BYTES_PER_POINT, Part, Store
from pcseg.spill import Spill

# What of a part the network may see: the part itself, and which of its points are usable.
View = Callable[[Cloud], tuple[Cloud, np.ndarray | None]]


def usual_view(card: Card, *, las: bool, labelled: bool) -> View:
    def view(cloud: Cloud) -> tuple[Cloud, np.ndarray]:
        if not labelled and 0 in card.codes:
            # A point that gets no label keeps its code, which must then be none of the model's.
            blank = np.full(len(cloud), max(255, max(card.codes) + 1), np.int32)
            cloud = replace(cloud, codes=blank)
        return cloud, cloud.is_trusted(() if las else card.codes_besides_noise)

    return view


def store_scan(
    scan: Scan,
    context: Iterable[Cloud],
    card: Card,
    view: View,
    threads: int | None,
    progress: Progress,
) -> Store:
    def pack(cloud: Cloud) -> Part:
        return Part.of(*view(cloud), card.grid_size, scan.spill, sample_share=share)

    def pack_context(cloud: Cloud) -> Part:
        return Part.of(cloud, None, card.grid_size, scan.spill, own=False)

    share = SAMPLE_POINTS / max(scan.count, 1)
    scan.spill.expect(scan.count * (BYTES_PER_POINT + 4 * len(card.fields)))
    with progress.stage("Reading", scan.count) as advance:
        own = list(scan.map_parts(pack, threads, advance))
        others = map_ahead(pack_context, context, threads)
        store = Store(chain(own, others), card.grid_size, scan.spill, threads)
    for note in chain(scan.notes, remarks(store.sample, scan.count, card)):
        progress.note(f"{scan.path}: {note}")
    return store


def store_cloud(
    cloud: Cloud, card: Card, view: View, spill: Spill, threads: int | None, progress: Progress
) -> Store:
    def pack(part: Cloud) -> Part:
        return Part.of(*view(part), card.grid_size, spill, sample_share=share)

    share = SAMPLE_POINTS / max(len(cloud), 1)
    store = Store(map_ahead(pack, cloud.parts(), threads), card.grid_size, spill, threads)
    for note in remarks(store.sample, len(cloud), card):
        progress.note(note)
    return store
