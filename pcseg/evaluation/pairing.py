"""Matching each file of truth with its prediction."""

from collections.abc import Mapping
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.io import default_output, output_name


def pair_with_predictions(
    found: Mapping[Path, Path], pred: Path, *, in_a_field: bool
) -> list[tuple[Path, Path]]:
    """In a folder, a prediction has the name that `pcseg predict` would give it.

    One that is `in_a_field` may be in the truth's own file.
    """
    if not pred.exists():
        raise PcsegError(f"{pred}: there is no such file or folder. Check --pred.")
    if not pred.is_dir():
        if len(found) > 1:
            raise PcsegError(
                f"The truth is {len(found)} files, but {pred} is no folder of as many."
            )
        return [(path, pred) for path in found]
    pairs = []
    for path, below in found.items():
        # The marked name first: beside it, the plain one is the unlabelled input.
        names = pred / below / default_output(path).name, pred / below / output_name(path)
        matches = [n for n in names if n.exists() and (in_a_field or not n.samefile(path))]
        if not matches:
            raise PcsegError(f"{pred} holds no prediction for {path}. Run `pcseg predict` on it.")
        pairs.append((path, matches[0]))
    return pairs
