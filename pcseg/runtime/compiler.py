"""Triton builds a small C module on first use. This looks for its tools where Triton does."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path


def compiler_fault() -> str | None:
    """What is missing, and how to get it."""
    if os.name == "nt":  # triton-windows brings a compiler along
        return None
    if (chosen := os.environ.get("CC")) and not shutil.which(chosen):
        return f"CC names {chosen!r}, which is no program. Set it to a C compiler, or unset it."
    if not (chosen or shutil.which("gcc") or shutil.which("clang")):
        return "There is no C compiler. Install gcc or clang (on Ubuntu: apt install gcc)."
    if not Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").is_file():
        package = "python{}.{}-dev".format(*sys.version_info)
        return f"There is no Python.h. Install Python's headers (on Ubuntu: apt install {package})."
    return None
