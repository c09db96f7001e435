"""The model file: one ONNX graph, with its card and a checksum in the metadata."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import onnx
from google.protobuf.message import DecodeError
from pydantic import ValidationError

from pcseg.core.errors import PcsegError
from pcseg.model.card import Card, check_format, from_a_later_release

_CARD_KEY = "pcseg.card"
_CHECKSUM_KEY = "pcseg.sha256"


@dataclass(frozen=True)
class ModelFile:
    graph: onnx.ModelProto
    card: Card
    stored_card: str | None = None  # as its file has it, which may be in an earlier format

    @classmethod
    def read(cls, path: Path) -> Self:
        damaged = PcsegError(
            f"{path} is damaged or is not a pcseg model. "
            "Copy it again, or make one from a checkpoint with `pcseg export`."
        )
        try:
            graph = onnx.load_model_from_string(path.read_bytes())
            metadata = {entry.key: entry.value for entry in graph.metadata_props}
            check_format(path, text := metadata[_CARD_KEY])
            if metadata[_CHECKSUM_KEY] != _checksum(graph, text):
                raise damaged
            return cls(graph, Card.model_validate_json(text), text)
        except ValidationError as error:
            raise from_a_later_release(path) from error
        except OSError as error:
            raise PcsegError(
                f"The model {path} cannot be read: {error.strerror}. Give an .onnx file."
            ) from error
        except (DecodeError, KeyError, TypeError, ValueError) as error:
            raise damaged from error

    @property
    def checksum(self) -> str:
        """The same in every release, so that the model's engines stay valid."""
        return _checksum(self.graph, self._card_text)

    @property
    def _card_text(self) -> str:
        return self.stored_card or self.card.model_dump_json()

    def to_bytes(self) -> bytes:
        metadata = {_CARD_KEY: self._card_text, _CHECKSUM_KEY: self.checksum}
        onnx.helper.set_model_props(self.graph, metadata)
        return self.graph.SerializeToString()


def _checksum(model: onnx.ModelProto, card: str) -> str:
    """A flipped bit in a weight still parses. This hashes values, not protobuf's encoding."""
    digest = hashlib.sha256(card.encode())
    for weight in model.graph.initializer:
        digest.update(repr((weight.name, weight.data_type, list(weight.dims))).encode())
        digest.update(weight.raw_data)
    digest.update(repr(_described(model.graph.node)).encode())
    for function in model.functions:
        names = function.domain, function.name, function.overload
        body = list(function.input), list(function.output), _described(function.node)
        digest.update(repr((names, body)).encode())
    return digest.hexdigest()


def _described(nodes: Iterable[onnx.NodeProto]) -> list[object]:
    def value(a: onnx.AttributeProto) -> object:
        plain = a.i, a.f, a.s, list(a.ints), list(a.floats), a.t.raw_data
        return a.name, a.ref_attr_name, plain, _described(a.g.node)

    return [
        (n.domain, n.op_type, n.overload, [*n.input], [*n.output], [*map(value, n.attribute)])
        for n in nodes
    ]
