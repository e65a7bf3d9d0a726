"""patch reaches every caller, is undone whole, and keeps PyTorch's conventions."""

import inspect
import itertools
import random
import threading
import warnings

import pytest
import skimage.data
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch.nn.functional import gelu, interpolate, relu, relu_
from torchvision.transforms import v2

import halokern


def ran():
    return {operator: calls.ran for operator, calls in halokern.report(reset=True).items()}


def test_it_holds_exactly_while_the_block_lasts_however_a_function_was_imported(device):
    x = torch.rand(1, 3, 8, 8, device=device)
    before = dict(vars(F))
    states = [(f.__code__, dict(vars(f))) for f in (relu, interpolate)]

    def program():
        for mode in (torch.enable_grad, torch.inference_mode):
            with mode():
                relu_(relu(gelu(interpolate(x, 4))))
        torchvision.transforms.functional.resize(x, 4)
        v2.functional.resize(x, 4)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with halokern.patch("all"):
            program()
            assert vars(F) == before
            assert list(inspect.signature(relu).parameters) == ["input", "inplace"]
            assert ran() == {"relu": 4, "gelu": 2, "interpolate": 4}
            thread = threading.Thread(target=program)
            thread.start()
            thread.join()
            assert ran() == {"relu": 4, "gelu": 2, "interpolate": 4}
    program()
    assert ran() == {}
    assert [(f.__code__, vars(f)) for f in (relu, interpolate)] == states


def test_patches_overlap_and_end_in_any_order():
    def reached():
        F.hardswish(F.gelu(F.interpolate(torch.ones(1, 1, 2), 3)))
        return {operator for operator, count in ran().items() if count}

    first, second = halokern.patch(["gelu", "interpolate"]), halokern.patch("auto")
    assert reached() == {"interpolate"}
    third = halokern.patch(["hardswish"])
    second.undo()
    assert reached() == {"gelu", "interpolate", "hardswish"}
    first.undo()
    first.undo()
    assert reached() == {"hardswish"}
    third.undo()
    assert reached() == set()
    with pytest.raises(ValueError, match="'upsample'"):
        halokern.patch("upsample")


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_a_transformer_keeps_its_fast_path(activation, ops, device):
    def uses_it():
        with torch.no_grad(), torch.profiler.profile() as profile:
            encoder(torch.rand(2, 5, 8, device=device))
        return "aten::_transformer_encoder_layer_fwd" in {event.name for event in profile.events()}

    with halokern.patch(ops):
        layer = nn.TransformerEncoderLayer(8, 2, 16, activation=activation, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 2).to(device).eval()
        assert uses_it()
    assert uses_it()


def test_a_scale_factor_that_keeps_the_size_is_pytorchs(ops, lenient, device):
    x = torch.randn(1, 4, 37, 37, device=device)
    options = {"scale_factor": (37.1 / 37, 28.1 / 37), "mode": "bicubic"}
    expected = F.interpolate(x, **options)
    with halokern.patch(ops):
        torch.testing.assert_close(F.interpolate(x, **options), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_a_photograph_stays_within_one_level(mode, ops, lenient):
    photograph = torch.from_numpy(skimage.data.astronaut()).permute(2, 0, 1)[None]
    for size, antialias in itertools.product([(224, 224), (97, 700)], [False, True]):
        expected = F.interpolate(photograph, size, mode=mode, antialias=antialias)
        with halokern.patch(ops):
            actual = F.interpolate(photograph, size, mode=mode, antialias=antialias)
        assert (actual.int() - expected.int()).abs().max() <= 1


def draw_resize(generator):
    axes = generator.choice([1, 2, 2, 3])
    weighted = [["linear"], ["bilinear", "bicubic"], ["trilinear"]][axes - 1]
    options = {"mode": generator.choice(["nearest", "nearest-exact", "area", *weighted * 2])}
    if options["mode"] in weighted:
        options["align_corners"] = generator.random() < 0.3
        options["antialias"] = axes == 2 and generator.random() < 0.4
    lengths = [generator.choice([1, 2, 3, 5, 7, 12, 26, 37]) for _ in range(axes)]
    if generator.random() < 0.5:
        options["size"] = [generator.choice([1, 2, 3, 6, 14, 22, 41, n, 2 * n]) for n in lengths]
    else:
        factors = [0.3, 0.5, 0.7, 1.0, 1.02, 1.1, 1.5, 2.0, 2.02, 2.3, 3.0, 4.01]
        options["scale_factor"] = [generator.choice(factors) for _ in lengths]
        options["recompute_scale_factor"] = generator.random() < 0.2
    return lengths, options


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8])
def test_random_resizes_are_pytorchs(dtype, lenient, device):
    generator, compared, wrong = random.Random(0), 0, []
    for _ in range(1500):
        lengths, options = draw_resize(generator)
        x = (255 * torch.rand(2, generator.choice([1, 3, 8]), *lengths, device=device)).to(dtype)
        if generator.random() < 0.4:
            x = x.movedim(1, -1).contiguous().movedim(-1, 1)
        if generator.random() < 0.2:
            x = x.transpose(2, -1).contiguous().transpose(2, -1)
        if generator.random() < 0.2:
            x = x.transpose(1, -1).contiguous().transpose(1, -1)
        try:
            expected = F.interpolate(x, **options)
        except RuntimeError:
            continue
        with halokern.patch("interpolate"):
            actual = F.interpolate(x, **options)
        compared += 1
        differs = (actual.double() - expected).abs() > (1 if dtype == torch.uint8 else 0.01)
        if differs.any() or expected.is_contiguous() > actual.is_contiguous():
            wrong.append(f"{list(x.shape)} {x.stride()} {options} {differs.sum()}")
    assert not wrong, "\n".join(wrong)
    assert halokern.report()["interpolate"].ran > 0.6 * compared > 150


def test_rrelu_has_our_noise(ops, device):
    x = -torch.rand(99, device=device)
    torch.manual_seed(1)
    with halokern.patch(ops):
        actual = F.rrelu(x, training=True)
    torch.manual_seed(1)
    assert torch.equal(actual, halokern.functional.rrelu(x, training=True))


@pytest.mark.parametrize("autocast", [False, True])
def test_a_loss_of_mixed_types_has_pytorchs_type(autocast, lenient, device):
    types = torch.float16, torch.bfloat16, torch.float32, torch.float64
    for kinds in itertools.product(types, repeat=3):
        x, t, w = (torch.rand(7, device=device).to(kind) for kind in kinds)
        with torch.autocast(device, enabled=autocast):
            expected = F.binary_cross_entropy_with_logits(x, t, w)
            with halokern.patch("all"):
                actual = F.binary_cross_entropy_with_logits(x, t, w)
        torch.testing.assert_close(actual, expected, rtol=0.02, atol=0, msg=str(kinds))


def test_a_torchvision_model_gives_the_same_outputs(ops, device):
    network = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(
        weights=None, weights_backbone=None
    )
    # In training mode the batch norms keep the random network's outputs from vanishing.
    network.to(device, torch.float64).train()
    x = torch.randn(2, 3, 97, 129, device=device, dtype=torch.float64)

    def run():
        torch.manual_seed(0)
        return network(x)["out"]

    expected = run()
    with halokern.patch(ops):
        actual = run()
    assert "halokern" in actual.grad_fn.name() and expected.std() > 0.01
    tolerance = 1e-9 if device == "cpu" else 1e-5  # there PyTorch's hardswish uses float32(1 / 6)
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", ["relu_", "leaky_relu_", "hardtanh_", "elu_"])
def test_a_patch_that_has_ended_leaves_compiled_gradients_right(name, lenient):
    def gradient(wrap):
        torch.compiler.reset()
        x = torch.tensor([-3.0, 0.5], requires_grad=True)
        return torch.autograd.grad(wrap(lambda x: getattr(F, name)(x * 1))(x).sum(), x)

    def compiled(function):
        return torch.compile(function, backend="aot_eager", fullgraph=True)

    with halokern.patch("all"):
        gradient(compiled)
    torch.testing.assert_close(gradient(compiled), gradient(lambda function: function))
