"""An extra field's stand-in for a missing value is no value."""

import laspy
import numpy as np
import pytest


def write(path, kind, blank, stored, scale=None):
    header = laspy.LasHeader(point_format=6)
    scaling = {"scales": np.array([scale]), "offsets": np.array([0.0])} if scale else {}
    header.add_extra_dim(laspy.ExtraBytesParams("extra", kind, no_data=[blank], **scaling))
    scan = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(stored), header=header))
    scan.points.array["extra"] = stored
    scan.write(path)
    return path


@pytest.mark.parametrize("scale", [None, 0.5])
@pytest.mark.parametrize(
    ("kind", "blank"), [("u1", 255), ("i2", -9999), ("u8", 2**64 - 1), ("f4", -99.9), ("f8", 0)]
)
def test_it_reads_as_nan(tmp_path, read, kind, blank, scale):
    path = write(tmp_path / "a.las", kind, blank, np.array([4, blank, 6], kind), scale)
    expected = np.array([4, np.nan, 6]) * (scale or 1)
    assert np.array_equal(read(path, fields=("extra",)).fields["extra"], expected, equal_nan=True)


def test_it_is_no_label(tmp_path, read):
    path = write(tmp_path / "a.las", "u1", 255, [2, 255, 6])
    assert read(path, label_field="extra").codes.tolist() == [2, -1, 6]


def test_a_field_that_is_filled_has_only_real_values(tmp_path, read, relabel):
    source = write(tmp_path / "a.las", "f4", 0, [0, 0])
    output = relabel(source, "b.las", fields={"extra": np.array([0, 1], "f4")})
    assert read(output, fields=("extra",)).fields["extra"].tolist() == [0, 1]
