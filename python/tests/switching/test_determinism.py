"""Under patch(), unchanged models train in deterministic mode, to the same bits."""

import pytest
import torch
import torch.nn.functional as F
import torchvision
import transformers
from conftest import NEEDS_GPU, import_monai

import halokern

CLASSES = 19


def with_its_own_loss(model):
    return model, (3, 128, 128), lambda x, labels: model(x, labels=labels).loss


def segformer():
    config = transformers.SegformerConfig(num_labels=CLASSES)
    return with_its_own_loss(transformers.SegformerForSemanticSegmentation(config))


def upernet():
    backbone = transformers.ConvNextConfig(
        hidden_sizes=[96, 192, 384, 768], depths=[1] * 4, out_indices=[1, 2, 3, 4]
    )
    config = transformers.UperNetConfig(
        backbone_config=backbone, auxiliary_in_channels=384, num_labels=CLASSES
    )
    return with_its_own_loss(transformers.UperNetForSemanticSegmentation(config))


def deeplab():
    model = torchvision.models.get_model(
        "deeplabv3_resnet50", weights_backbone=None, num_classes=CLASSES
    )
    return model, (3, 129, 129), lambda x, labels: F.cross_entropy(model(x)["out"], labels)


def dynunet():
    monai = import_monai()
    dress = monai.data.MetaTensor
    model = monai.networks.nets.DynUNet(3, 1, CLASSES, [3] * 4, [1, 2, 2, 2], [2] * 3)
    return model, (1, 48, 48, 48), lambda x, y: F.cross_entropy(model(dress(x)), dress(y))


def segresnet():
    model = import_monai().networks.nets.SegResNet(
        init_filters=32, in_channels=4, out_channels=CLASSES
    )
    return model, (4, 48, 48, 48), lambda x, labels: F.cross_entropy(model(x), labels)


def raft():
    model = torchvision.models.optical_flow.raft_small()

    def loss_of(x, labels):
        flows = model(x[:, :3], x[:, 3:], num_flow_updates=3)
        return sum((flow - labels[:, None]).abs().mean() for flow in flows)

    return model, (6, 128, 384), loss_of


def mask2former():
    backbone = transformers.SwinConfig(embed_dim=24, depths=[1] * 4, out_indices=[1, 2, 3, 4])
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        encoder_layers=2,
        decoder_layers=3,
        num_queries=20,
        train_num_points=1024,
        num_labels=CLASSES,
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)

    def loss_of(x, labels):
        classes = torch.arange(4, device=x.device)
        masks = [(each == classes[:, None, None]).float() for each in labels]
        return model(x, mask_labels=masks, class_labels=[classes] * len(x)).loss

    return model, (3, 128, 128), loss_of


def trained(build, device):
    torch.manual_seed(0)
    with torch.device(device):
        model, shape, loss_of = build()
        x, labels = torch.randn(2, *shape), torch.randint(CLASSES, (2, *shape[1:]))
    optimizer = torch.optim.SGD(model.to(device).train().parameters(), lr=0.01, momentum=0.9)
    for _ in range(5):
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            loss = loss_of(x, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss.isfinite()
    return model.state_dict()


def check_two_runs(build, device, operators, monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    try:
        with halokern.patch():
            torch.testing.assert_close(
                trained(build, device), trained(build, device), rtol=0, atol=0
            )
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(halokern.report()[name].ran for name in operators)


@NEEDS_GPU
@pytest.mark.parametrize(
    ("build", "operators"),
    [
        (segformer, ["interpolate"]),
        (upernet, ["interpolate", "adaptive_avg_pool2d"]),
        (deeplab, ["interpolate"]),
        (dynunet, ["instance_norm"]),
        (segresnet, ["interpolate", "group_norm"]),
    ],
)
def test_two_runs_of_a_segmenter_end_with_the_same_bits(build, operators, monkeypatch):
    check_two_runs(build, "cuda", ["cross_entropy", *operators], monkeypatch)


@pytest.mark.parametrize("build", [raft, mask2former])
def test_so_do_those_of_a_model_that_samples(build, device, monkeypatch):
    check_two_runs(build, device, ["grid_sample"], monkeypatch)
