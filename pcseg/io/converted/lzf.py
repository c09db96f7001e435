"""LZF, the compression inside PCD files."""

from pcseg.io.faults import damaged


def expand(packed: bytes, size: int) -> bytearray:
    out, at = bytearray(), 0
    try:
        while at < len(packed) and len(out) <= size:
            length, low_bits = divmod(packed[at], 32)
            at += 1
            if not length:  # literal bytes follow
                out += packed[at : at + low_bits + 1]
                at += low_bits + 1
                continue
            if length == 7:
                length += packed[at]
                at += 1
            length, distance = length + 2, low_bits * 256 + packed[at] + 1
            at += 1
            if distance > len(out):
                raise IndexError
            earlier = out[len(out) - distance : len(out) - distance + length]
            out += earlier if distance >= length else (earlier * (length // distance + 1))[:length]
    except IndexError:
        raise damaged("its compressed points are corrupt") from None
    if len(out) != size:
        raise damaged(f"its compressed points expand to {len(out)} bytes instead of {size}")
    return out
