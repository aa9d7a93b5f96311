"""`glass export`, and all of the way to TensorRT that needs no GPU."""

from importlib.util import find_spec

import numpy as np
import onnx
import pytest
import torch
from toys import TOY_NETWORK, toy_photo, toy_sized

from glass_perception import GlassDetector, GlassError
from glass_perception.benchmark.contenders import onnxruntime_provider
from glass_perception.cli.main import main
from glass_perception.inference import export
from glass_perception.inference.cache import cache_file, pack, read_cached, write_cached
from glass_perception.inference.cpu import CpuRuntime, compile_graph
from glass_perception.inference.devices import choose_device
from glass_perception.inference.eager import EagerRuntime
from glass_perception.inference.onnx_graph import to_onnx
from glass_perception.inference.onnx_half import to_half
from glass_perception.inference.resizing import to_image_size, to_network_size
from glass_perception.inference.runtime import agreement
from glass_perception.networks.architectures import create_network
from glass_perception.networks.folding import fold_for_inference
from glass_perception.networks.model_file import load_model
from glass_perception.training.recipe import read_recipe

# Each has an importer in onnx-tensorrt 8.6 and 10.1. Look there before adding one.
TENSORRT_READS = """
Add AveragePool BatchNormalization Cast Concat Constant ConstantOfShape Conv ConvTranspose Div Equal Erf
Expand Gather Gemm Identity LayerNormalization MatMul MaxPool Mul Pad ReduceMean Relu Reshape Resize Shape
Sigmoid Slice Softmax Split Sqrt Squeeze Sub Transpose Unsqueeze Where
"""


def in_onnx_runtime(graph, rgb):
    if not find_spec("onnxruntime"):
        pytest.skip("needs onnxruntime, which `make extras` installs")
    provider = onnxruntime_provider("cpu")  # switches its telemetry off
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options, [provider])
    _, height, width, _ = session.get_inputs()[0].shape
    [probability] = session.run(["probability"], {"image": to_network_size(rgb, (height, width))[None]})
    assert (probability.shape, probability.dtype) == ((1, 1, height, width), np.float32)
    return to_image_size(probability[0, 0], rgb)


def assert_tensorrt_reads(graph):
    onnx.checker.check_model(graph, full_check=True)  # also that each node's types match
    assert [(opset.domain, opset.version) for opset in graph.opset_import] == [("", 17)]
    assert {node.op_type for node in graph.graph.node} <= set(TENSORRT_READS.split())
    assert {node.op_type for node in graph.graph.node if "image" in node.input} == {"Cast"}


def test_the_file_alone_gives_the_models_result(toy_model, tmp_path):
    out, rgb = tmp_path / "glass.onnx", toy_photo(201)[0]
    for _time in ("new", "over an earlier export"):
        assert main(["export", "--model", str(toy_model), "--out", str(out)]) == 0
    assert list(tmp_path.iterdir()) == [out]
    graph, exact = onnx.load(out), EagerRuntime(load_model(toy_model))(rgb)
    in_openvino = CpuRuntime(compile_graph(out, "f32"), "")
    assert np.ptp(exact) > 0.5
    assert np.allclose(in_onnx_runtime(graph, rgb), exact, atol=1e-3)
    assert np.allclose(in_openvino(rgb), exact, atol=1e-3)
    assert agreement(in_onnx_runtime(to_half(graph), rgb), exact) > 0.99
    assert "uint8 [1, 64, 96, 3], RGB" in {entry.key: entry.value for entry in graph.metadata_props}["image"]
    names = " ".join(tensor.name for tensor in graph.graph.initializer)
    assert "heads.2" in names and not any(word in names for word in ("heads.0", "heads.1", "running_var"))


@pytest.mark.parametrize("recipe", ["default", "paper", "gbrnet"])
def test_each_kind_of_network_exports_for_tensorrt(recipe):
    torch.manual_seed(0)
    network, rgb = create_network(toy_sized(read_recipe(recipe).network)).eval(), toy_photo(1)[0]
    with torch.no_grad():  # or the map is flat, and any graph would match
        torch.nn.init.normal_(network.heads[-1].weight)
    exact = EagerRuntime(network)(rgb)
    graph = to_onnx(fold_for_inference(network))
    for each, tolerance in ((graph, 0.01), (to_half(graph), 0.1)):
        assert_tensorrt_reads(each)
        assert np.abs(in_onnx_runtime(each, rgb) - exact).max() < tolerance * np.ptp(exact)


def test_in_fp16_only_the_sums_stay_in_fp32():
    half = to_half(to_onnx(fold_for_inference(create_network(TOY_NETWORK))))
    graph = onnx.shape_inference.infer_shapes(half, data_prop=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    in_fp32 = {node.op_type for node in graph.node if types.get(node.output[0]) == onnx.TensorProto.FLOAT}
    in_fp16 = {node.op_type for node in graph.node if types.get(node.output[0]) == onnx.TensorProto.FLOAT16}
    assert in_fp32 == {"Cast", "LayerNormalization", "ReduceMean"}
    assert in_fp32 & in_fp16 == {"Cast"}


def test_an_export_that_differs_is_not_kept(toy_model, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "fold_for_inference", lambda network: create_network(network.config))
    with pytest.raises(GlassError, match="would agree only"):
        export.export_model(toy_model, tmp_path / "glass.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.safetensors", b"weights", "must name an .onnx file"),
        ("notes.onnx", b"not ONNX at all", "glass did not write it"),
        (
            "other.ONNX",
            onnx.ModelProto(producer_name="pytorch").SerializeToString(),
            "glass did not write it",
        ),
    ],
)
def test_it_overwrites_only_its_own_files(name, content, cause, tmp_path, capsys):
    (tmp_path / name).write_bytes(content)
    assert main(["export", "--out", str(tmp_path / name)]) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == content


def test_tensorrt_never_ends_up_elsewhere_and_does_not_train():
    with pytest.raises(GlassError, match="device tensorrt:99 is not there"):
        GlassDetector(device="tensorrt:99")
    with pytest.raises(GlassError, match="must be auto"):
        choose_device("tensorrt")


def test_an_engine_is_cached_by_model_and_machine_and_only_read_whole(toy_model, own_cache):
    path = cache_file(toy_model, ["10.3.0", "Orin"], ".tensorrt")
    others = [(toy_model, ["10.4.0", "Orin"]), (toy_model, ["10.3.0", "Thor"]), (path, ["10.3.0", "Orin"])]
    assert write_cached(path, pack(["name", ["warning"]], b"engine\nbytes")) == []
    assert path not in [cache_file(*other, ".tensorrt") for other in others]
    assert read_cached(path) == (["name", ["warning"]], b"engine\nbytes")
    whole = path.read_bytes()
    for damaged in (whole[:-1], whole.replace(b"bytes", b"Bytes"), bytes(len(whole)), b"", b"7\n", b"[]\n"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError):
            read_cached(path)
