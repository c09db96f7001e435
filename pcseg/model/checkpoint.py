"""A run's state on disk: tensors and plain values only, so loading runs no pickled code."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import ValidationError

import pcseg_models
from pcseg.core.errors import PcsegError, explain
from pcseg.core.safe import atomic_write
from pcseg.model.card import Card, Task, check_format, from_a_later_release
from pcseg.model.config import Config
from pcseg_models.network import Network, Problem, Settings

BEST_NAME = "best.pt"  # the one that validated best


def network_settings(task: Task, architecture: str, values: dict[str, Any]) -> Settings:
    try:
        return _network_type(task, architecture).settings_type.model_validate(values)
    except ValidationError as error:
        raise PcsegError(f"The network settings of {architecture}: {explain(error)}.") from error


def build_network(card: Card) -> Network:
    settings = network_settings(card.task, card.architecture, card.settings)
    problem = Problem(*card.input_widths, len(card.classes), card.grid_size)
    return _network_type(card.task, card.architecture)(problem, settings)


def _with_weights(card: Card, weights: dict[str, torch.Tensor]) -> Network:
    network = build_network(card)
    network.load_state_dict(weights)
    return network


def _network_type(task: Task, architecture: str) -> type[Network]:
    networks = pcseg_models.CLASSIFIERS if task == "classify" else pcseg_models.ARCHITECTURES
    if architecture not in networks:
        raise PcsegError(
            f"There is no architecture {architecture!r} to {task} with. "
            f"Choose from {', '.join(networks)}."
        )
    return networks[architecture]


@dataclass
class Checkpoint:
    card: Card
    config: Config
    network: Network
    fingerprint: int  # of the data
    step: int = 0
    minutes: float = 0
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)  # the rows of the log
    start: Network | None = None  # the weights that fine-tuning began with
    added: list[int] = field(default_factory=list)  # the classes that those did not know

    def save(self, path: Path) -> None:
        state = {
            "card": self.card.model_dump_json(),
            "config": self.config.model_dump_json(),
            "network": self.network.state_dict(),
            "fingerprint": self.fingerprint,
            "step": self.step,
            "minutes": self.minutes,
            "optimisers": self.optimisers,
            "history": self.history,
        } | ({"start": self.start.state_dict(), "added": self.added} if self.start else {})
        with atomic_write(path) as file:
            torch.save(state, file)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise PcsegError(f"{path} does not exist. `pcseg train --out DIR` makes one in DIR.")
        try:
            with zipfile.ZipFile(path) as archive:  # PyTorch does not check the archive's sums
                if member := archive.testzip():
                    raise zipfile.BadZipFile(member)
            state = torch.load(path, map_location="cpu", weights_only=True)
            check_format(path, state["card"])
            card = Card.model_validate_json(state["card"])
            network = _with_weights(card, state["network"])
            start = _with_weights(card, state["start"]) if "start" in state else None
            config = Config.model_validate_json(state["config"])
            keys = "fingerprint", "step", "minutes", "optimisers", "history"
            return cls(
                card,
                config,
                network,
                start=start,
                added=state.get("added", []),
                **{key: state[key] for key in keys},
            )
        except (PcsegError, ValidationError) as error:  # the archive is whole
            raise from_a_later_release(path) from error
        except Exception as error:  # PyTorch raises many kinds for a damaged file
            raise PcsegError(
                f"{path} is damaged or is not a pcseg checkpoint. Copy it again, or train anew."
            ) from error
