"""From what a user calls a model to its files: a shipped model's name, a run's folder or a file."""

from pathlib import Path

from pcseg.core.paths import StrPath

MODEL_NAME = "model.onnx"  # in a run's folder
CHECKPOINT_NAME = "checkpoint.pt"  # the last of a run

SHIPPED = {"aerial": Path(__file__).with_name("shipped") / "aerial.onnx"}  # recipes/ makes them
DEFAULT = "aerial"


def find_model(name: StrPath | None = None) -> Path:
    """The file that predicts."""
    path = _named(name)
    return path / MODEL_NAME if path.is_dir() else path


def find_checkpoint(name: StrPath | None = None) -> Path:
    """The file that training goes on from. A model's lies beside it."""
    path = _named(name)
    if path.is_dir():
        return path / CHECKPOINT_NAME
    if path.name == MODEL_NAME:
        return path.with_name(CHECKPOINT_NAME)
    return path.with_suffix(".pt") if path.suffix.lower() == ".onnx" else path


def is_shipped(path: Path) -> bool:
    return path.resolve() in {shipped.resolve() for shipped in SHIPPED.values()}


def _named(name: StrPath | None) -> Path:
    """A run or a file of the user's own comes before a shipped model of the same name."""
    if not name:
        return SHIPPED[DEFAULT]
    path = Path(name)
    is_own = path.is_file() or any((path / n).exists() for n in (MODEL_NAME, CHECKPOINT_NAME))
    return path if is_own else SHIPPED.get(str(path), path)
