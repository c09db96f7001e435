"""Label every point of a lidar scan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pcseg.core.errors import PcsegError as PcsegError
from pcseg.core.progress import Progress as Progress

if TYPE_CHECKING:
    from pcseg.core.cloud import Cloud as Cloud
    from pcseg.evaluation.scoring import evaluate as evaluate
    from pcseg.exporting.run import export as export
    from pcseg.io import ReadOptions as ReadOptions
    from pcseg.prediction.files import predict as predict
    from pcseg.prediction.options import Options as Options
    from pcseg.prediction.whole_clouds import classify as classify
    from pcseg.products.run import make_products as make_products
    from pcseg.review.run import review_labels as review_labels
    from pcseg.runtime.loading import load_model as load_model
    from pcseg.survey.run import predict_survey as predict_survey
    from pcseg.training.run import train as train

# Imported on first use, so that the command line starts at once and predicts without PyTorch.
_HOMES = {
    "Cloud": "core.cloud",
    "Options": "prediction.options",
    "ReadOptions": "io",
    "classify": "prediction.whole_clouds",
    "evaluate": "evaluation.scoring",
    "export": "exporting.run",
    "load_model": "runtime.loading",
    "make_products": "products.run",
    "predict": "prediction.files",
    "predict_survey": "survey.run",
    "review_labels": "review.run",
    "train": "training.run",
}
_EXTRAS = {
    **dict.fromkeys(["torch", "onnxscript", "threadpoolctl", "tomli_w"], "train"),
    **dict.fromkeys(["pyogrio", "rasterio", "shapely"], "gis"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcseg' has no attribute {name!r}")
    try:
        return getattr(import_module(f"pcseg.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _EXTRAS:
            raise
        for_engines = ', or for --trt: pip install ".[trt]"' if name == "export" else ""
        raise PcsegError(
            f"`{name}` needs {missing}. "
            f'In pcseg\'s folder, run: pip install ".[{_EXTRAS[missing]}]"{for_engines}'
        ) from error
