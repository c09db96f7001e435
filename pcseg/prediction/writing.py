"""Writing a scan's labelled copy."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud, count_codes
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Progress
from pcseg.core.safe import LastLook, check_writable
from pcseg.core.spill import Joined, Spilled
from pcseg.io import Scan
from pcseg.model.card import Card
from pcseg.pictures import PICTURE_POINTS
from pcseg.prediction.extras import field_names
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.options import Options
from pcseg.prediction.reading import check_labels
from pcseg.prediction.scheme import code_type, delivered_codes
from pcseg.scene.part import Part


@dataclass(frozen=True)
class Prediction:
    output: Path
    counts: Counter[int]  # the points of each code
    kept: Counter[int]  # those of them that have the code that they came with
    changed: Counter[int]  # by the class that they came with, the points that now have another
    las: bool  # whether the kept codes follow the LAS convention
    preview: Path | None = None


class _Finished(NamedTuple):
    codes: Spilled
    fields: dict[str, Spilled]
    counts: Counter[int]
    kept: Counter[int]
    changed: Counter[int]
    sample: Cloud


def check_output(
    scan: Scan, target: Path, card: Card, options: Options, *, overwrite: bool
) -> None:
    check_labels(scan, options)
    fields: dict[str, np.dtype] = {
        options.prefix + name: np.dtype(np.float32) for name in field_names(card, options.extras)
    }
    if options.write_to:
        fields[options.write_to] = code_type(card, options) if scan.asprs else np.dtype(np.int32)
    codes = () if options.write_to else delivered_codes(card, options)
    scan.check_output(target, overwrite=overwrite, codes=codes, fields=fields)
    if options.preview:
        from pcseg.pictures.drawing import is_own_png

        picture = preview_of(target)
        check_writable(picture, overwrite=overwrite or is_own_png(picture))


def preview_of(target: Path) -> Path:
    return target.with_name(target.name + ".png")


def write_scan(
    scan: Scan,
    target: Path,
    parts: Iterable[Part],
    labelling: Labelling,
    options: Options,
    progress: Progress,
    last_look: LastLook,
) -> Prediction:
    def finish(stored: Part) -> _Finished:
        part = labelling.of(stored, las=scan.asprs)
        labels, shown = part.in_file_order(), replace(part.cloud, codes=part.labels.codes)
        return _Finished(
            scan.spill.put(labels.codes),
            {name: scan.spill.put(values) for name, values in labels.fields.items()},
            Counter(count_codes(labels.codes)),
            Counter(count_codes(labels.codes[labels.kept])),
            Counter(count_codes(part.cloud.codes[part.labels.changed]) if replaces else {}),
            shown.sample(options.preview * PICTURE_POINTS / max(scan.count, 1)),
        )

    replaces = scan.has_labels and not options.write_to
    done = list(map_ahead(finish, parts, options.threads))
    codes = Joined(part.codes for part in done)
    fields = {name: Joined(part.fields[name] for part in done) for name in done[0].fields}
    if options.preview:  # first, so that an output that exists is a finished job
        from pcseg.pictures.preview import write_preview

        sample = Cloud.concatenate([part.sample for part in done])
        write_preview(
            preview_of(target), sample, labelling.card.code_names(las=scan.asprs), target.name
        )
    with progress.stage("Writing", scan.count) as advance:
        if options.write_to:
            scan.write(target, None, {options.write_to: codes, **fields}, advance, last_look)
        else:
            scan.write(target, codes, fields, advance, last_look)
    return Prediction(
        target,
        sum((part.counts for part in done), Counter()),
        sum((part.kept for part in done), Counter()),
        sum((part.changed for part in done), Counter()),
        scan.asprs,
        preview_of(target) if options.preview else None,
    )
