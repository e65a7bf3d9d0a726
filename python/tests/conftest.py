import importlib

import pytest
import torch
from halokern._generated import names

import halokern

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
ACTIVATIONS = [name for name in halokern.OPERATORS if name in (*names.ACTIVATIONS, "rrelu")]
NORMS = ["group_norm", "instance_norm", "batch_norm"]


def import_monai():
    if not hasattr(torch.jit, "interface"):
        pytest.skip("MONAI needs TorchScript's interfaces, which this PyTorch lacks")
    return importlib.import_module("monai")


def handed_over(function, *args, **kwargs):
    """Has PyTorch serve one of our functions, as it does under a mode that watches."""
    before = sum(calls.handed_over.total() for calls in halokern.report().values())
    with torch.overrides.BaseTorchFunctionMode():
        result = function(*args, **kwargs)
    assert sum(calls.handed_over.total() for calls in halokern.report().values()) > before
    return result


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded_and_strict(monkeypatch):
    """Strict, so that PyTorch's work is never taken for ours."""
    monkeypatch.setenv("HALOKERN_STRICT", "1")
    halokern.report(reset=True)
    torch.manual_seed(0)


@pytest.fixture
def lenient(monkeypatch):
    monkeypatch.delenv("HALOKERN_STRICT")


@pytest.fixture
def jit():
    if not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")
    return torch.jit


@pytest.fixture(params=["all", "auto"])
def ops(request):
    return request.param
