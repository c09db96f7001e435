"""The little that pcseg needs to know about a coordinate reference system."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    metres: float


METRE = Unit("metres", 1.0)
FOOT = Unit("feet", 0.3048)
US_FOOT = Unit("US survey feet", 1200 / 3937)
DEGREE = Unit("degrees", 1.0)  # has no length: these coordinates are projected instead

_SPELLINGS = {
    r"m|met(re|er)s?": METRE,
    r"cm|centimet(re|er)s?": Unit("centimetres", 0.01),
    r"mm|millimet(re|er)s?": Unit("millimetres", 0.001),
    r"(i|intl?|international)?(ft|foot|feet)(intl?|international)?": FOOT,
    r"(us|ussurvey|survey|s)(ft|foot|feet)|(ft|foot|feet)us|usf": US_FOOT,
    r"deg|degrees?": DEGREE,
}


def unit_named(name: str) -> Unit | None:
    letters = re.sub(r"[\W_]", "", name.lower())
    return next((unit for form, unit in _SPELLINGS.items() if re.fullmatch(form, letters)), None)


@dataclass(frozen=True)
class Reference:
    """A unit is None where nothing states it."""

    name: str = ""
    horizontal: Unit | None = None
    vertical: Unit | None = None
    mercator: bool = False
    geocentric: bool = False
    depth: bool = False  # the vertical axis points down
    definition: str = field(default="", compare=False)  # of a real CRS, as the file gave it
    wide: bool = False  # a projection that may be far from true to scale, so PROJ must be asked

    @property
    def is_angular(self) -> bool:
        return self.xy == DEGREE or self.mercator

    @property
    def xy(self) -> Unit:
        return self.horizontal or METRE

    @property
    def z(self) -> Unit:
        return self.vertical or (METRE if self.xy == DEGREE else self.xy)

    def describe_units(self) -> str:
        units = self.xy.name if self.xy == self.z else f"{self.xy.name}, Z in {self.z.name}"
        units += ", Z down" if self.depth else ""
        return units if self.horizontal else f"{units} (assumed)"
