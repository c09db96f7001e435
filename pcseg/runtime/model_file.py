"""Where the manual's programs find `ModelFile`."""

from pcseg.model.model_file import ModelFile

__all__ = ["ModelFile"]
