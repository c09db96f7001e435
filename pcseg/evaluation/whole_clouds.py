"""Scoring the classes of whole clouds, whose truth is the name of their folder."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.evaluation.metrics import Scores, confusion_matrix
from pcseg.prediction.whole_clouds import COLUMNS, FORMULA_SIGNS


def class_names(places: Mapping[Path, Path]) -> dict[Path, str]:
    """Each file's class, given the subfolder in which it was found, which may have its own."""
    parents = {folder for path in places for folder in path.absolute().parents[1:]}
    for path, place in places.items():
        if not place.parts and path.absolute().parent in parents:
            raise PcsegError(f"{path} lies beside the folders of the classes. Move it into one.")
    return {
        path: place.parts[0] if place.parts else path.absolute().parent.resolve().name
        for path, place in places.items()
    }


def scores_of_names(pairs: Sequence[tuple[str, str]]) -> Scores:
    names, numbers = np.unique(np.ravel(pairs), return_inverse=True)
    return Scores(names.tolist(), confusion_matrix(numbers[::2], numbers[1::2], len(names)))


def score_csv(truth: Mapping[Path, Path], table: Path) -> Scores:
    """Rows are matched by the file's name and subfolder, wherever `predict` was run from."""
    rows_by_name: dict[str, list[tuple[tuple[str, ...], str]]] = {}
    for file, name in _read_rows(table):
        listed = PureWindowsPath(file)  # reads both kinds of slash
        rows_by_name.setdefault(listed.name, []).append((listed.parts, name))
    namesakes, pairs = Counter(path.name for path in truth), []
    for path, true_name in class_names(truth).items():
        rows = rows_by_name.get(path.name, [])
        if len(rows) > 1 or namesakes[path.name] > 1:
            ending = (*(truth[path].parts or [true_name]), path.name)
            rows = [(parts, name) for parts, name in rows if parts[-len(ending) :] == ending]
        if len(rows) != 1:
            raise PcsegError(f"{table} has {len(rows)} rows for {path}. It needs exactly one.")
        if not rows[0][1]:
            raise PcsegError(f"{table} gives no class for {path}. Fill it in.")
        pairs.append((true_name, rows[0][1]))
    return scores_of_names(pairs)


def _read_rows(table: Path) -> list[tuple[str, str]]:
    def unescaped(cell: str) -> str:
        return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_SIGNS) else cell

    try:
        reader = csv.DictReader(io.StringIO(table.read_text("utf-8-sig")), restval="")
        reader.fieldnames = [title.strip().lower() for title in reader.fieldnames or ()]
        rows = [row for row in reader if any(row.values())]
        return [(unescaped(row["file"].strip()), unescaped(row["class"].strip())) for row in rows]
    except (OSError, ValueError, csv.Error) as error:
        raise PcsegError(f"{table} cannot be read as a UTF-8 CSV file: {error}.") from error
    except KeyError as error:
        raise PcsegError(
            f"{table} does not start with the line {','.join(COLUMNS)}. Save it with commas."
        ) from error
