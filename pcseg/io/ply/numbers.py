"""Words to numbers, several times faster than NumPy's own parsers on plain decimals."""

import numpy as np

from pcseg.io.faults import Fault, damaged
from pcseg.io.ply.body import gather

MAX_NUMBER_BYTES = 100
_EXACT_DIGITS = 15  # a float64 holds any whole number this long, so one division rounds correctly
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_EXACT_DIGITS + 1)])


def parse_numbers(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_point: int
) -> np.ndarray:
    lengths = ends - starts
    width = int(lengths.max(initial=1))
    if width > MAX_NUMBER_BYTES:
        raise damaged(f"it has a number of over {MAX_NUMBER_BYTES} characters")
    letters = gather(data, starts, width) * (np.arange(width) < lengths[:, None])
    values, plain = _plain_decimals(letters[:, :_EXACT_DIGITS], lengths)
    others = np.flatnonzero(~plain)
    words = letters[others].view(f"S{width}")[:, 0].tolist()
    unread = iter(words)
    try:
        values[others] = np.fromiter(map(float, unread), np.float64, len(words))
    except ValueError:
        bad = len(words) - len(list(unread)) - 1
        raise Fault(
            f"point {first_point + others[bad] + 1} has {words[bad].decode(errors='replace')!r} "
            "for a number. Export the file again, with plain numbers such as 1234.5."
        ) from None
    return values


def _plain_decimals(letters: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's value, and whether it is a plain decimal, for which alone that value holds."""
    whole = np.zeros(len(letters))
    digits, dots, decimals = np.zeros((3, len(letters)), np.uint8)
    for letter in np.ascontiguousarray(letters.T):
        digit = letter - ord("0")
        is_digit = digit < 10
        whole *= is_digit * np.uint8(9) + 1
        whole += digit * is_digit
        digits += is_digit
        dots += letter == ord(".")
        decimals += is_digit & (dots > 0)
    negative = letters[:, 0] == ord("-")
    plain = (digits > 0) & (dots < 2) & (digits + dots + negative == lengths)
    return np.where(negative, -whole, whole) / _POWERS_OF_TEN[decimals], plain
