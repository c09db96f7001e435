"""From cells to columns of numbers, or of text."""

import re

import numpy as np

from pcseg.core.fields import COLOURS, plain_name
from pcseg.io.converted.text.cells import Cells
from pcseg.io.faults import Fault
from pcseg.io.ply.roles import has_meaning

_AXES = ("x", "y", "z")
_MISSING = ("", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None")
_THOUSANDS = re.compile(r"\s*[-+]?([1-9]\d{0,2},\d{3}|\d{1,3})\s*")

Columns = list[tuple[str, np.ndarray]]


def to_columns(
    names: list[str], cells: Cells, separator: str
) -> tuple[Columns, dict[str, list[str]]]:
    """The columns, and the distinct values of those that hold text."""
    if cells.values.dtype.kind == "f":
        return list(map(_narrowed, names, cells.values.T, strict=False)), {}
    mark = _decimal_mark([cells.values[:, names.index(axis)] for axis in _AXES], separator)
    columns, texts = [], {}
    for name, text in zip(names, cells.values.T, strict=True):
        values = _numbers(text, mark)
        if values is None and name not in _AXES:
            values = _numbers(_with_nan(text), mark)
        if values is None:
            _refuse_stray_text(name, text, mark, cells)
            # Under its own name, a column of class names would pass for codes.
            name, places = f"{name}_text", dict[str, int]()
            values = np.array([places.setdefault(t, len(places)) for t in text.tolist()], np.uint32)
            texts[name] = list(places)
        columns.append(_narrowed(name, values))
    return columns, texts


def _narrowed(name: str, values: np.ndarray) -> tuple[str, np.ndarray]:
    """Viewers expect colours as bytes."""
    fits = plain_name(name) in COLOURS and np.isin(values, np.arange(256)).all()
    return name, values.astype(np.uint8) if fits else values


def _decimal_mark(axes: list[np.ndarray], separator: str) -> str:
    """The one that most coordinates have. Any with the other are then refused."""
    if not (commas := sum(np.count_nonzero(_holds(text, ",")) for text in axes)):
        return "."
    if commas <= sum(np.count_nonzero(_holds(text, ".")) for text in axes):
        return "."
    # Spreadsheets write semicolons where the comma is the decimal mark.
    if separator != ";" and all(_THOUSANDS.fullmatch(cell) for text in axes for cell in text):
        example = next(cell for text in axes for cell in text if "," in cell)
        raise Fault(
            f"the comma in coordinates such as {example!r} may mark decimals or thousands. "
            "Export it with decimal points and no thousands separators."
        )
    return ","


def _numbers(text: np.ndarray, mark: str) -> np.ndarray | None:
    if _holds(text, "_").any() or (mark == "," and _holds(text, ".").any()):  # float() takes both
        return None
    try:
        with np.errstate(over="ignore"):
            return (np.strings.replace(text, ",", ".") if mark == "," else text).astype(np.float64)
    except ValueError:
        return None


def _with_nan(text: np.ndarray) -> np.ndarray:
    stripped, filled = np.strings.strip(text), text.copy()
    for spelling in _MISSING:
        filled[stripped == spelling] = "nan"
    return filled


def _refuse_stray_text(name: str, text: np.ndarray, mark: str, cells: Cells) -> None:
    """One slip must not turn a column that pcseg reads into text, which it passes by."""
    if name not in _AXES:
        has_numbers = has_meaning(name) and np.strings.isdigit(np.strings.strip(text)).any()
        if not has_numbers:
            return
        text = _with_nan(text)
    first, end = 0, len(text)
    while end - first > 1:
        middle = (first + end) // 2
        sound = _numbers(text[first:middle], mark) is not None
        first, end = (middle, end) if sound else (first, middle)
    raise Fault(
        f"line {cells.lines[first]} has {text[first][:80]!r} for {name}. Give plain numbers such "
        f"as 1234{mark}5, start the line with # if it is no point, or name the columns with "
        "--columns."
    )


def _holds(text: np.ndarray, mark: str) -> np.ndarray:
    return np.strings.find(text, mark) >= 0
