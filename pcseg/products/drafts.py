"""GDAL writes only to names, so its files are made in a folder of their own and then copied."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyogrio.errors import DataLayerError, DataSourceError
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from pcseg.core.errors import CannotWrite
from pcseg.core.safe import LastLook, atomic_write, writing


@contextmanager
def drafted(
    target: Path, temp_dir: Path | None, last_look: LastLook | None = None
) -> Iterator[Path]:
    """Yield a name to write to. That file becomes the target whole, or not at all."""
    with writing(target), TemporaryDirectory(prefix=".pcseg-", dir=temp_dir) as folder:
        draft = Path(folder, "draft" + target.suffix).absolute()
        try:
            yield draft
        except (CPLE_BaseError, DataLayerError, DataSourceError, RasterioError) as error:
            raise CannotWrite(
                f"{target}: cannot be made ({error}). Give --temp-dir a folder with more room."
            ) from None
        with draft.open("rb") as finished, atomic_write(target, last_look) as file:
            shutil.copyfileobj(finished, file)
