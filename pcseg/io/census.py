"""What one pass over a scan can tell, in bounded memory."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from pcseg.core.cloud import Cloud, count_codes, joined_bounds
from pcseg.core.progress import Advance, unobserved
from pcseg.io.scan import Scan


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
            return cls(Counter(count_codes(cloud.codes)), cloud.bounds, sample, checksum)

        parts = list(scan.map_parts(of_part, threads, advance))
        return cls(
            sum((part.codes for part in parts), Counter()),
            joined_bounds(part.bounds for part in parts),
            Cloud.concatenate([part.sample for part in parts]),
            sum(part.checksum for part in parts) % 2**63,
        )
