"""Drawing scans and scores."""

PICTURE_POINTS = 2_000_000  # a larger scan is drawn from a sample of this many
