"""Clouds for property tests: random, empty, tiny, duplicated, and on a lattice full of ties."""

import numpy as np
import torch
from hypothesis import strategies as st


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    count = draw(st.sampled_from([0, 1, 2, 3, 17, 90]))
    kinds = {
        "random": rng.normal(0, 1.5, (count, 3)),
        "lattice": rng.integers(-3, 4, (count, 3)) / 2,
        "copies": np.full((count, 3), 0.25),
        "scattered": rng.normal(0, 1, (count, 3)) * rng.choice([1, 500], (count, 1)),
    }
    return kinds[draw(st.sampled_from(list(kinds)))].astype(np.float32)


@st.composite
def batches_of_clouds(draw):
    """The queries' clouds, and as many clouds of supports."""
    supports = draw(st.lists(clouds(), min_size=1, max_size=3))
    return (supports if draw(st.booleans()) else [draw(clouds()) for _ in supports]), supports


def joined(clouds):
    splits = np.cumsum([0, *map(len, clouds)], dtype=np.int32)
    return torch.from_numpy(np.concatenate(clouds)), torch.from_numpy(splits)
