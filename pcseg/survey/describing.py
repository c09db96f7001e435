"""What a scan, a delivery of scans or a model holds, in words."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import joined_bounds
from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.io import ReadOptions
from pcseg.model.card import Card
from pcseg.model.finding import find_model
from pcseg.runtime.loading import read_model
from pcseg.survey.inventory import Inventory, take_inventory
from pcseg.survey.labelled import find_labelled
from pcseg.survey.planning import in_shared_metres
from pcseg.survey.remarks import tell_once
from pcseg.survey.workers import Here

Table = tuple[list[str], list[list[str]]]  # the titles and the rows


@dataclass(frozen=True)
class Description:
    facts: dict[str, str]
    tables: list[Table]
    files: int = 1
    failed: dict[Path, str] = field(default_factory=dict)


def describe(inputs: Sequence[Path], reading: ReadOptions, progress: Progress) -> Description:
    """A bad file does not stop the others. If all are bad, it raises."""
    path, model = inputs[0], find_model(inputs[0])
    if len(inputs) == 1 and model.suffix.lower() == ".onnx" and (model.is_file() or model == path):
        return _describe_card(read_model(path).card)
    if path.suffix.lower() == ".pt":
        raise PcsegError(f"{path} is a checkpoint. Its card is in the model.onnx beside it.")
    sources, workers = find_labelled(inputs, progress), Here(None)
    reading = in_shared_metres(sources, reading, workers, progress)
    with progress.stage("Reading", len(sources)) as advance:
        outcomes = sorted(
            workers.map(partial(take_inventory, reading, advance), {s: s for s in sources})
        )
    scans = {path: own for path, own in outcomes if not isinstance(own, PcsegError)}
    failed = {path: str(own) for path, own in outcomes if path not in scans}
    if not scans:
        raise PcsegError(next(iter(failed.values())))
    tell_once((note for own in scans.values() for note in own.notes), len(scans), progress)
    facts, tables = _facts(scans), [_classes(scans.values())]
    if len(sources) > 1:
        facts, tables = {"Files": f"{len(scans):,}", **facts}, [_files(scans), *tables]
    return Description(facts, tables, len(sources), failed)


def _facts(files: dict[Path, Inventory]) -> dict[str, str]:
    scans = list(files.values())
    facts = {"Points": f"{sum(own.points for own in scans):,}"}
    if measured := [own for own in scans if own.density]:
        if len({own.frame for own in measured}) == 1:
            facts["Extent"] = _extent(joined_bounds(own.bounds for own in measured)) + " m"
        densities = sorted(own.density for own in measured)
        span = " to ".join(dict.fromkeys(f"{own:,g}" for own in (densities[0], densities[-1])))
        facts["Density"] = f"{span} points/m2"
    for name in scans[0].facts:
        values = Counter(own.facts[name] for own in scans).most_common()
        examples = {own.facts[name]: path for path, own in reversed(files.items())}
        counted = (
            f"{value} ({examples[value]}{f' and {count - 1:,} more' if count > 1 else ''})"
            for value, count in values
        )
        facts[name] = "\n".join(counted) if len(values) > 1 else values[0][0]
    return facts


def _classes(scans: Collection[Inventory]) -> Table:
    totals = sum((own.classes for own in scans), Counter[tuple[int, bool]]())
    rows = [
        [asprs.name_of(code, asprs=las), str(code), f"{n:,}", f"{n / totals.total():.1%}"]
        for (code, las), n in sorted(totals.items())
    ]
    return ["Class", "Code", "Points", "Share"], rows


def _files(scans: Mapping[Path, Inventory]) -> Table:
    def cells(own: Inventory) -> list[str]:
        measures = [_extent(own.bounds), f"{own.density:,g}"] if own.density else ["-", "-"]
        return [
            f"{own.points:,}",
            *measures,
            ",".join(str(code) for code, _ in sorted(own.classes)),
        ]

    rows = [[str(path), *cells(own)] for path, own in scans.items()]
    return ["File", "Points", "Extent, m", "Points/m2", "Codes"], rows


def _extent(bounds: np.ndarray) -> str:
    return " x ".join(f"{span:,.1f}" for span in np.ptp(bounds, axis=0))


def _describe_card(card: Card) -> Description:
    facts = {
        "Task": card.task,
        "Architecture": card.architecture,
        "Settings": ", ".join(f"{key} = {value}" for key, value in card.settings.items()),
        "Features": ", ".join(card.inputs),
        "Steps": ", ".join([*card.before, "network", *card.after]),
        "Grid size": f"{card.grid_size:g} m",
        "Margin": f"{card.margin:g} m",
        "Trained on": "; ".join(card.training_data),
    }
    classes = [
        [
            c.name,
            c.role or "",
            ", ".join(map(str, c.codes)),
            ", ".join(f"{h:g} m" for h in c.height_limits),
        ]
        for c in card.classes
    ]
    return Description(facts, [(["Class", "Role", "Codes", "Split at heights"], classes)])
