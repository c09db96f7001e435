"""The heart of prediction: tiles in, logits of their points out."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcseg.core.parallel import in_background, map_ahead
from pcseg.model.card import Card
from pcseg.model.roles import Role
from pcseg.runtime import Runner, TooLarge
from pcseg.scene.blocks import Box
from pcseg.scene.inputs import Tile, network_inputs, prepare_tile
from pcseg.scene.store import Store, Window
from pcseg.scene.tiling import BATCH_TILES, batches
from pcseg_plugins.cpu.jit import exact_kernel, index

# What a check rules out, it rules out for the class's close kin too.
_KINDS: dict[Role | None, int] = {"ground": -1, "water": -1, "wire": -2, "tower": -2}


class Answer(NamedTuple):
    window: Window
    rows: np.ndarray  # of the window's cloud
    logits: np.ndarray


class _Prepared(NamedTuple):
    window: Window
    tile: Tile
    turned: list[Callable[[], Tile]]  # made one at a time, to bound the memory


def map_logits[Result](
    use: Callable[[Answer], Result],
    store: Store,
    boxes: Iterable[Box],
    runner: Runner,
    threads: int | None = None,
    passes: int = 1,
) -> Iterator[Result]:
    """Call `use` for each box, on any thread. Several passes are averaged."""
    card = runner.card

    def prepare_one(box: Box) -> _Prepared:
        window = store.window(box.grown(math.ceil(card.margin / store.block_size)))
        view = partial(prepare_tile, window.scene, box, card, card.margin)
        return _Prepared(window, view(), [partial(view, turn) for turn in range(1, passes)])

    def prepare(batch: list[Box]) -> list[_Prepared]:
        return list(map(prepare_one, batch))

    def on_the_cpu(batch: list[Box]) -> list[Result]:
        return list(map(use, _run(runner, prepare(batch))))

    small = batches(store, boxes)
    if runner.budget is None:
        return chain.from_iterable(map_ahead(on_the_cpu, small, threads))
    # All the threads prepare tiles, while one more feeds the GPU with larger batches of them.
    tiles = chain.from_iterable(map_ahead(prepare, small, threads))
    answers = in_background(partial(_run_what_fits, runner), _fill(runner, tiles))
    return map_ahead(use, chain.from_iterable(answers), threads)


def best_classes(logits: np.ndarray, card: Card) -> tuple[np.ndarray, np.ndarray]:
    """Each point's class, and its runner-up: the best that is of another kind."""
    handicaps = np.array([math.log(c.least_odds) for c in card.classes], np.float32)
    kinds = [_KINDS.get(c.role, number) for number, c in enumerate(card.classes)]
    best, second = np.empty((2, len(logits)), np.uint8)
    _choose(
        np.ascontiguousarray(logits),
        handicaps,
        np.array(list(map(kinds.index, kinds))),
        best,
        second,
    )
    return best, second


@exact_kernel
def _choose(
    logits: np.ndarray,
    handicaps: np.ndarray,
    kinds: np.ndarray,
    best: np.ndarray,
    second: np.ndarray,
) -> None:
    lowest = np.float32(-np.inf)
    for i in range(len(logits)):
        top, chosen, rival = lowest, index(0), index(0)
        for number in range(index(len(kinds))):
            score = logits[i, number] - handicaps[number]
            top, chosen = max(top, score), number if score > top else chosen
        top = lowest
        for number in range(index(len(kinds))):
            score = logits[i, number] - handicaps[number]
            score = lowest if kinds[number] == kinds[chosen] else score
            top, rival = max(top, score), number if score > top else rival
        best[i], second[i] = chosen, rival


def _run(runner: Runner, batch: list[_Prepared]) -> list[Answer]:
    logits = runner.run(network_inputs([own.tile for own in batch]))
    for turned in zip(*(own.turned for own in batch), strict=True):
        logits = logits + runner.run(network_inputs([make() for make in turned]))
    if batch[0].turned:
        logits /= 1 + len(batch[0].turned)
    parts = np.split(logits, np.cumsum([len(own.tile.rows) for own in batch])[:-1])
    return [Answer(own.window, own.tile.rows, part) for own, part in zip(batch, parts, strict=True)]


def _run_what_fits(runner: Runner, tiles: list[_Prepared]) -> list[Answer]:
    """A batch that is too large halves the budget, for itself and for all that follow."""
    results = []
    for batch in _fill(runner, tiles):
        try:
            results += _run(runner, batch)
        except TooLarge:
            if len(batch) == 1:
                raise
            runner.budget = sum(map(_cost, batch)) // 2
            results += _run_what_fits(runner, batch)
    return results


def _fill(runner: Runner, tiles: Iterable[_Prepared]) -> Iterator[list[_Prepared]]:
    batch: list[_Prepared] = []
    for tile in tiles:
        over = sum(map(_cost, [*batch, tile])) > (runner.budget or 0)
        if batch and (over or len(batch) == BATCH_TILES):
            yield batch
            batch = []
        batch.append(tile)
    if batch:
        yield batch


def _cost(prepared: _Prepared) -> int:
    """The margin's cells can outnumber the points to label."""
    return max(len(prepared.tile.rows), len(prepared.tile.pyramid[0].points))
