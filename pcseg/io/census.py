"""What one pass over a scan can tell, in bounded memory."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from pcseg.cloud import Cloud, count_codes
from pcseg.io.scan import Scan
from pcseg.progress import Advance, unobserved


@dataclass(frozen=True)
class Census:
    codes: Counter[int]
    bounds: np.ndarray  # the least x, y and z, and the most
    sample: Cloud
    checksum: int  # of the coordinates and the codes, in any order

    @classmethod
    def of(
        cls,
        scan: Scan,
        sample_points: int,
        threads: int | None = None,
        advance: Advance = unobserved,
    ) -> Self:
        def of_part(cloud: Cloud) -> Census:
            with np.errstate(over="ignore"):
                bits = cloud.xyz.astype(np.float32).view(np.uint32).astype(np.int64)
            checksum = sum(((cloud.codes.astype(np.int64) * 2 + 1) @ bits).tolist())
            sample = cloud.sample(sample_points / max(scan.count, 1))
            return cls(Counter(count_codes(cloud.codes)), _bounds(cloud), sample, checksum)

        parts = list(scan.map_parts(of_part, threads, advance))
        bounds = np.array([part.bounds for part in parts])
        return cls(
            sum((part.codes for part in parts), Counter()),
            np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)]),
            Cloud.concatenate([part.sample for part in parts]),
            sum(part.checksum for part in parts) % 2**63,
        )


def _bounds(cloud: Cloud) -> np.ndarray:
    """The least and the most of x, y and z. Infinite if no point is finite."""
    axes = np.ascontiguousarray(cloud.xyz.T)
    axes = axes.compress(np.isfinite(axes).all(axis=0), axis=1)
    return np.array([axes.min(axis=1, initial=np.inf), axes.max(axis=1, initial=-np.inf)])
