"""How much of the machine this process may use, also in a container or a batch job."""

import errno
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")

# ONNX Runtime, PyTorch and Python's threads have no type for this error.
_NO_MEMORY = re.compile(
    "(allocate|out of|not enough) memory|ALLOC_FAILED|bad[_ ]alloc|can't start new thread"
)


def cores() -> int:
    count = os.process_cpu_count() or 1
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([count, *(math.ceil(quota / period) for quota, period in quotas)])


def free_memory() -> int:
    """In bytes."""
    import psutil  # which `--help` need not wait for

    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes")]
    return min([psutil.virtual_memory().available, *(limit for (limit,) in limits)])


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def _limits(*files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of Linux's control groups that limits this process."""
    for line in _read(_OWN_GROUPS).splitlines():
        _, controllers, own = line.split(":", 2)  # version 2 names no controller
        group = PurePosixPath(own.lstrip("/"))
        for name in group, *group.parents:
            folder = _GROUPS / controllers.split(",")[0] / name
            words = [word for file in files for word in _read(folder / file).split()]
            if words and all(map(str.isdigit, words)):  # "max" and -1 mean no limit
                yield list(map(int, words))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
