"""How every CPU kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event


def _kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # neither the install nor the user's cache can be written
            kernel.enable_caching()
        return kernel

    return compiled


# Without fast math there is no fused multiply-add, so a distance that decides an index is the
# same on every processor.
exact_kernel = _kernel()
fast_kernel = _kernel(fastmath={"contract", "reassoc", "arcp", "nsz"})
# For a step inside a hot loop, where a call would count references to each array.
inlined = numba.njit(error_model="numpy", inline="always")

# Unsigned indices skip the test for negative ones, which would stop loops from vectorising.
index = numba.uint64


class _Watcher(event.Listener):
    def __init__(self) -> None:
        self.waiting: list[Callable[[], None]] = []

    def on_start(self, _: Any) -> None:
        while self.waiting:
            self.waiting.pop()()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _WATCHER := _Watcher())


def on_first_compilation(call: Callable[[], None]) -> None:
    """Call this when a kernel is next found missing from the cache."""
    _WATCHER.waiting = [call]
