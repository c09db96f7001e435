"""`pcseg export` from each kind of source, and an engine's life.

Nothing can build or run a whole engine without a GPU. Here its plan is the ONNX graph itself, and
a mock with the interface of NVIDIA's classes runs that on the addresses which it is given.
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import NonCallableMock

import numpy as np
import onnx
import pytest
import torch

import pcseg
from pcseg.exporting import engine as building
from pcseg.model.finding import find_model
from pcseg.model.model_file import ModelFile
from pcseg.runtime import TooLarge, backends
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.driver import has_gpu
from pcseg.runtime.gpu import engine_file, torch_runner
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg.runtime.loading import read_model
from pcseg.runtime.probe import probe
from pcseg_exporters.sizes import dtype_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)


def mock_engine(trt, plan, profile, refused):
    from pcseg_plugins.trt.memory import view

    model, shapes, addresses = onnx.load_from_string(plan), {}, {}
    dtypes = {
        value.name: dtype_of(value).name for value in (*model.graph.input, *model.graph.output)
    }
    classes = model.graph.output[0].type.tensor_type.shape.dim[1].dim_value

    def execute(stream):
        shapes["logits"] = context.get_tensor_shape("logits")
        *inputs, logits = (view(addresses[name], shapes[name], dtypes[name]) for name in dtypes)
        arrays = {name: tensor.numpy() for name, tensor in zip(dtypes, inputs, strict=False)}
        logits.numpy()[:] = CpuRunner(ModelFile(model, None)).run(arrays)
        return refused != "run"

    def setter(kind, values):
        def accept(name, value):
            values[name] = value
            return f"{kind} {name}" != refused

        return accept

    context = NonCallableMock(trt.IExecutionContext, execute_async_v3=execute)
    context.set_input_shape = setter("shape", shapes)
    context.set_tensor_address = setter("bind", addresses)
    context.get_tensor_shape = lambda name: (shapes["parents0"][0], classes)
    context.update_device_memory_size_for_shapes.return_value = 256
    engine = NonCallableMock(trt.ICudaEngine, num_io_tensors=len(dtypes))
    engine.get_tensor_name = list(dtypes).__getitem__
    engine.get_tensor_profile_shape = lambda name, number: [bound[name] for bound in profile]
    engine.create_execution_context.return_value = None if refused == "prepare" else context
    return None if refused == "load" else engine


@pytest.fixture
def gpu(lean, monkeypatch):
    from pcseg_exporters.to_tensorrt import Built
    from pcseg_exporters.to_tensorrt import to_tensorrt as real_builder

    gpu = SimpleNamespace(name="Old GPU", major=8, minor=0, timings=[], refused=None)
    gpu.real_builder = real_builder

    def to_tensorrt(model, profile, timings):
        gpu.profile, gpu.model = profile, model
        gpu.timings.append(timings)
        return Built(read_model(None).graph.SerializeToString(), timings + b"+")

    def runtime(logger):
        return SimpleNamespace(
            deserialize_cuda_engine=lambda plan: mock_engine(lean, plan, gpu.profile, gpu.refused)
        )

    monkeypatch.setitem(sys.modules, "tensorrt", lean)
    monkeypatch.setattr(lean, "Runtime", runtime)
    monkeypatch.setattr("pcseg_exporters.to_tensorrt.to_tensorrt", to_tensorrt)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: gpu)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=1))
    for module in backends, building:
        monkeypatch.setattr(module, "require_tensorrt", lambda user: None)
    for module in torch_runner, building:
        monkeypatch.setattr(module, "current_gpu", lambda: CPU)
    return gpu


def another_model(path):
    model = read_model(None)
    for weight in model.graph.graph.initializer:
        if weight.name.endswith("bias"):
            weight.raw_data = (onnx.numpy_helper.to_array(weight) + 1).tobytes()
    Path(path).write_bytes(model.to_bytes())


def test_a_ready_model_is_copied_and_only_another_is_refused():
    assert (pcseg.export().written, pcseg.export().written, pcseg.export(".").written) == (1, 0, 0)
    assert read_model("model.onnx").checksum == read_model(None).checksum
    another_model("other.onnx")
    with pytest.raises(pcseg.PcsegError, match="--overwrite"):
        pcseg.export("other.onnx", "model.onnx")
    assert pcseg.export("other.onnx", "model.onnx", overwrite=True).written
    with pytest.raises(pcseg.PcsegError, match="Add --trt"):
        pcseg.export(fp16=True)


@pytest.mark.skipif(has_gpu(), reason="needs a machine with no GPU")
def test_without_tensorrt_the_onnx_file_stays():
    with pytest.raises(pcseg.PcsegError, match=r'mine.onnx is ready.*GPU.*install "\.\[trt\]"'):
        pcseg.export(output="mine.onnx", trt=True)
    assert [path.name for path in Path().iterdir()] == ["mine.onnx"]


def test_the_shipped_models_engine_goes_to_the_cache_and_is_found(gpu):
    before = sorted(find_model().parent.glob("*.*"))
    with pytest.raises(pcseg.PcsegError, match=r"Build it with: pcseg export --trt$"):
        pcseg.load_model(backend="tensorrt")
    assert pcseg.export(trt=True).engine.parent == engine_file.cache_folder()
    assert sorted(find_model().parent.glob("*.*")) == before
    assert pcseg.load_model(backend="tensorrt").name.startswith("tensorrt")


def test_an_engine_has_its_card_a_profile_and_a_timing_cache(gpu):
    pcseg.export(output="mine.onnx", trt=True)
    with pytest.raises(pcseg.PcsegError, match=r"mine\.engine: already exists"):
        pcseg.export("mine.onnx", trt=True)
    pcseg.export("mine.onnx", trt=True, fp16=True, overwrite=True)
    assert gpu.timings == [b"", b"+"]
    assert any(node.output[0].endswith("_half") for node in gpu.model.graph.node)
    Path("mine.onnx").unlink()
    runner = pcseg.load_model("mine.engine")
    assert runner.card == read_model(None).card
    least, usual, most = (bound["point_features"][0] for bound in gpu.profile)
    assert least == 1 < usual <= runner.card.tile_points < most
    with pytest.raises(TooLarge, match="profile"):
        runner.run(probe(runner.card) | {"splits0": np.zeros(999, np.int32)})


def test_an_engine_that_disagrees_is_not_kept(gpu):
    another_model("other.onnx")  # the mock builds the shipped one
    with pytest.raises(pcseg.PcsegError, match="logits differ"):
        pcseg.export("other.onnx", trt=True)
    assert not list(Path().glob("*.engine*"))


def test_whatever_tensorrt_refuses_is_told_before_any_scan_is_read(gpu):
    engine = pcseg.export(output="mine.onnx", trt=True).engine
    for gpu.refused in "load", "prepare", "shape splits0", "bind splits0", "bind logits", "run":
        with pytest.raises(pcseg.PcsegError, match=f"could not {gpu.refused}.*--backend cuda"):
            pcseg.load_model(engine)


def test_tensorrt_without_cuda_names_the_driver(gpu, lean, monkeypatch):
    def factory(logger):
        raise TypeError("pybind11::init(): factory function returned nullptr")

    engine = pcseg.export(output="mine.onnx", trt=True).engine
    monkeypatch.setattr(lean, "Runtime", factory)
    with pytest.raises(pcseg.PcsegError, match=r"mine\.engine does not start: .*driver 580"):
        pcseg.load_model(engine)
    monkeypatch.setattr(lean, "Builder", factory, raising=False)
    monkeypatch.setattr("pcseg_exporters.to_tensorrt.to_tensorrt", gpu.real_builder)
    with pytest.raises(pcseg.PcsegError, match=r"no usable engine of mine\.onnx: .*driver 580"):
        pcseg.export("mine.onnx", trt=True, overwrite=True)


def test_a_tensorrt_that_cannot_be_imported_gives_one_line(gpu, monkeypatch):
    engine = pcseg.export(output="mine.onnx", trt=True).engine
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(pcseg.PcsegError, match=r"import of tensorrt .*pcseg doctor"):
        pcseg.load_model(engine)
    with pytest.raises(pcseg.PcsegError, match=r"import of tensorrt .*pcseg doctor"):
        pcseg.export("mine.onnx", trt=True, overwrite=True)


def test_an_engine_that_does_not_suit_names_the_command_to_rebuild_it(gpu, lean, monkeypatch):
    def refusal():
        command = r"with: pcseg export 'my model.onnx' --trt (--fp16 )?--overwrite$"
        with pytest.raises(pcseg.PcsegError, match=command) as caught:
            pcseg.load_model("my model.onnx", "tensorrt")
        return str(caught.value)

    engine = pcseg.export(output="my model.onnx", trt=True, fp16=True).engine
    another_model("my model.onnx")
    assert "another model" in refusal()
    monkeypatch.setattr(lean, "__version__", "99.1")
    assert "TensorRT 99.1. Rebuild it with: pcseg export 'my model.onnx' --trt --fp16" in refusal()
    gpu.name = "New GPU"
    assert "built for Old GPU (sm_80)" in refusal()
    engine.write_bytes(engine.read_bytes()[:-1])
    assert "is damaged" in refusal()
    engine_file.label_of(engine).unlink()
    assert "missing" in refusal()


def test_the_checksum_covers_functions_and_overloads(graph):
    def checksum(change):
        model = onnx.ModelProto.FromString(graph.SerializeToString())
        change(model)
        return ModelFile(model, read_model(None).card).checksum

    changes = [
        lambda model: None,
        lambda model: model.functions[0].node.pop(),
        lambda model: setattr(model.functions[0], "overload", "other"),
        lambda model: setattr(model.graph.node[0], "overload", "other"),
    ]
    assert len(set(map(checksum, changes))) == len(changes)
