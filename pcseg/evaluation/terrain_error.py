"""How far the terrain under the predicted ground lies from that under the true ground."""

from collections.abc import Collection

import numpy as np

from pcseg.core.cloud import has_code
from pcseg.core.parallel import map_ahead, run_all
from pcseg.evaluation.comparison import PREDICTED
from pcseg.evaluation.metrics import TerrainError
from pcseg.scene.blocks import Box
from pcseg.scene.ground import Ground
from pcseg.scene.store import Store
from pcseg.scene.tiling import tiles


def terrain_error(
    store: Store, true_codes: Collection[int], predicted_codes: Collection[int], threads: int | None
) -> TerrainError:
    """Over every pixel that holds a point, and that both surfaces reach."""
    truth, prediction = Ground(store), Ground(store)

    def add(box: Box) -> None:
        scene = store.window(box).scene
        truth.add(scene, np.flatnonzero(has_code(scene.cloud.codes, true_codes)))
        said = has_code(scene.cloud.fields[PREDICTED], predicted_codes)
        prediction.add(scene, np.flatnonzero(said))

    def compare(box: Box) -> TerrainError:
        blocks = store.blocks_in(box)
        with np.errstate(invalid="ignore"):
            errors = prediction.surface(blocks) - truth.surface(blocks)
        return TerrainError.of(errors[np.isfinite(errors) & np.isfinite(store.floors[blocks])])

    run_all(add, tiles(store), threads)
    truth.fill(threads)
    prediction.fill(threads)
    return sum(map_ahead(compare, tiles(store), threads), TerrainError())
