"""What a card can ask for, and how far each looks, in cells of its grid. What weights depend on
never changes its meaning: a better feature gets a new name."""

from typing import Literal, NamedTuple, get_args

Feature = Literal["heights", "returns", "walls", "relief"]
Before = Literal["gross_noise"]  # steps before the network
After = Literal["buildings", "ground", "wires", "open_water", "water", "bridges"]  # checks

SHAPE_COLUMNS = 6  # of each cell
OFFSET_COLUMNS = 3  # of each point, from its cell
FIELD_COLUMNS = 2  # the value, and whether there is one


class Declaration(NamedTuple):
    columns: int
    reach: int


FEATURES: dict[Feature, Declaration] = {
    "heights": Declaration(columns=5, reach=416),
    "returns": Declaration(columns=3, reach=0),
    "walls": Declaration(columns=3, reach=416),
    "relief": Declaration(columns=3, reach=16),
}
STEP_REACH: dict[Before | After, int] = {"gross_noise": 32, **dict.fromkeys(get_args(After), 128)}
