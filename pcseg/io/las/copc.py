"""COPC's octree. Each node is one chunk, so only the offsets in its pages have to change."""

import struct
from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from pcseg.io.faults import Fault
from pcseg.io.las.chunks import Chunk
from pcseg.io.las.layout import Layout
from pcseg.io.las.vlr import COPC_INFO
from pcseg.io.streams import read_at

_ROOT_AT, _ROOT = 40, struct.Struct("<QQ")
_ENTRY = np.dtype([("key", "V16"), ("start", "<u8"), ("size", "<i4"), ("points", "<i4")])
_CHILD_PAGE = -1  # as an entry's number of points
_BROKEN = "its COPC index does not fit its points. Write the output as .las, which has no index."


class Octree:
    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._info = layout.header.payloads(COPC_INFO)[0]
        if len(self._info) < _ROOT_AT + _ROOT.size:
            raise Fault(_BROKEN)
        self._chunk_at = {chunk.start: place for place, chunk in enumerate(layout.chunks)}
        self._pages: dict[int, np.ndarray] = {}
        unread, room = [_ROOT.unpack_from(self._info, _ROOT_AT)], layout.size - layout.points_end
        while unread:
            start, size = unread.pop()
            room -= size  # so that pages that overlap or form a loop come to an end
            if size < 0 or room < 0 or size % _ENTRY.itemsize or start < layout.points_end:
                raise Fault(_BROKEN)
            page = self._pages[start] = np.frombuffer(read_at(file, start, size), _ENTRY)
            unread += page[page["points"] == _CHILD_PAGE][["start", "size"]].tolist()
            if not self._chunk_at.keys() >= set(page["start"][page["points"] > 0].tolist()):
                raise Fault(_BROKEN)

    def rewrite(self, out: BinaryIO, chunks: list[Chunk], moved: Callable[[int], int]) -> bytes:
        """Patch the pages, already copied to the output, and return the new info record."""
        for start, old in self._pages.items():
            page = old.copy()
            for entry in page:
                if entry["points"] == _CHILD_PAGE:
                    entry["start"] = moved(int(entry["start"]))
                elif entry["points"] > 0:
                    entry["start"], entry["size"], _ = chunks[self._chunk_at[int(entry["start"])]]
            out.seek(moved(start))
            out.write(page.tobytes())
        info = bytearray(self._info)
        root, size = _ROOT.unpack_from(info, _ROOT_AT)
        _ROOT.pack_into(info, _ROOT_AT, moved(root), size)
        return bytes(info)
