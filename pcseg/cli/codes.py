"""Class codes as they are typed."""

import re

from pcseg.core.errors import PcsegError

_CODE = "[0-9]{1,9}"
_HIGHEST_IN_A_RANGE = 255


def parse_codes(option: str, lists: list[str] | None) -> list[int]:
    """PowerShell turns the commas of an unquoted list into spaces."""
    if lists and not all(map(_codes, lists)):
        raise PcsegError(f"{option} {' '.join(lists)}: give class codes, such as 2,6 or 3-5.")
    return [code for text in lists or () for code in _codes(text)]


def parse_remap(rules: list[str] | None) -> dict[int, int]:
    remap: dict[int, int] = {}
    for rule in rules or ():
        found = re.fullmatch(rf"(.*)=\s*({_CODE})\s*", rule)
        if not (found and (sources := _codes(found[1]))):
            raise PcsegError(
                f"--remap {rule}: give CODES=CODE, such as 3,4,5=1, and one --remap for each rule."
            )
        for source in sources:
            if remap.setdefault(source, target := int(found[2])) != target:
                raise PcsegError(
                    f"--remap turns {source} into both {remap[source]} and {target}. Choose one."
                )
    return remap


def _codes(text: str) -> list[int]:
    """Empty if any of it is not understood."""
    codes: list[int] = []
    for word in re.findall(r"[^\s,;]+", text):
        if not (found := re.fullmatch(f"({_CODE})(?:-({_CODE}))?", word)):
            return []
        first, last = int(found[1]), int(found[2] or found[1])
        if found[2] and not first <= last <= _HIGHEST_IN_A_RANGE:
            return []
        codes += range(first, last + 1)
    return codes
