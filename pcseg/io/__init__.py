"""Read scans, and write them back with nothing changed but the labels."""

from pcseg.io.formats import open_labelled, open_scan
from pcseg.io.las.create import write_cloud
from pcseg.io.memory import Points, open_points
from pcseg.io.paths import default_output, find_scans, mark_as_outputs, output_name
from pcseg.io.scan import Scan
from pcseg.io.source import ReadOptions, Source

__all__ = [
    "Points",
    "ReadOptions",
    "Scan",
    "Source",
    "default_output",
    "find_scans",
    "mark_as_outputs",
    "open_labelled",
    "open_points",
    "open_scan",
    "output_name",
    "write_cloud",
]
