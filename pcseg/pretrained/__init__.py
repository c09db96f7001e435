"""The model that ships with pcseg. `recipes/aerial.toml` makes it."""

from pathlib import Path

AERIAL = Path(__file__).with_name("aerial.onnx")  # its checkpoint is aerial.pt
