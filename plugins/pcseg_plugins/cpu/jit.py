"""How every CPU kernel is compiled."""

import numba

# Without fast math there is no fused multiply-add, so a distance that decides an index is the
# same on every processor.
exact_kernel = numba.njit(nogil=True, cache=True, error_model="numpy")
fast_kernel = numba.njit(
    nogil=True, cache=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}
)
# For a step inside a hot loop, where a call would count references to each array.
inlined = numba.njit(error_model="numpy", inline="always")

# Unsigned indices skip the test for negative ones, which would stop loops from vectorising.
index = numba.uint64
