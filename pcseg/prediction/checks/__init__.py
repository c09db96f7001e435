"""Checks of whole objects, after the network."""

from pcseg.prediction.classes import Classes


def settle(classes: Classes, threads: int | None) -> None:
    pass
