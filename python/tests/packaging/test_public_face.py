"""What help(), a type checker and a version check see."""

import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from halokern._generated.options import INTERPOLATION_MODES, REDUCTIONS

import halokern
from halokern import pictures
from halokern._arguments import hints
from halokern._arguments.logits import check_modes

ROOT = Path(__file__).parents[3]


def test_the_version_is_that_of_the_headers_and_the_changelog():
    header = (ROOT / "include/halokern/version.h").read_text()
    assert halokern.__version__ == ".".join(re.findall(r"#define \w+ (\d+)", header))
    assert f"## {halokern.__version__}" in (ROOT / "CHANGELOG.md").read_text()


def test_help_documents_every_public_name():
    text = pydoc.plain(pydoc.render_doc(halokern))
    for name in (*halokern.__all__, "arrays", "pictures"):
        assert name in halokern.__doc__
        if callable(value := getattr(halokern, name)):
            assert value.__doc__.splitlines()[0] in text, name
    for module in (halokern.functional, halokern.arrays, pictures):
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_help_works_without_pytorch():
    code = "import sys; sys.modules['torch'] = None; import halokern; help(halokern)"
    assert "load_kernels(ops" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_the_hinted_names_are_those_that_are_taken():
    assert {*get_args(hints.Mode)} == {*INTERPOLATION_MODES}
    assert {*get_args(hints.Reduction)} == {*REDUCTIONS}
    assert {*get_args(hints.ResizeLike)} == {*pictures._LIKES}
    for mode in get_args(hints.LogitMode):
        check_modes([mode] * (3 if mode == "trilinear" else 2))
    for mode in {*INTERPOLATION_MODES} - {*get_args(hints.LogitMode)}:
        with pytest.raises(ValueError, match="mode must be"):
            check_modes([mode] * (3 if mode == "tricubic" else 2))


TYPED = """
import numpy as np, torch, halokern
from numpy.typing import NDArray
from PIL.Image import Image
from typing_extensions import assert_type
from halokern import arrays, functional as H, pictures

def use(x: torch.Tensor, a: NDArray[np.float32], image: Image) -> None:
    assert_type(halokern.__version__, str)
    assert_type(H.interpolate(x, 3, mode=("nearest", "linear")), torch.Tensor)
    assert_type(H.interpolate_cross_entropy(x, x), torch.Tensor)
    assert_type(H.interpolate_argmax(x, 3, return_max=True), tuple[torch.Tensor, torch.Tensor])
    assert_type(arrays.gelu(a), NDArray[np.float32])
    assert_type(arrays.interpolate_threshold(a, 3), NDArray[np.bool_])
    assert_type(pictures.prepare([x], 3, "bicubic"), torch.Tensor)
    pictures.prepare([image], 3).tobytes()
    pictures.prepare([image], 3).cuda()  # type: ignore[attr-defined]
    pictures.prepare([a], 3, like="skimage")  # type: ignore[call-overload]
    H.interpolate(x, 3, mode="bilnear")  # type: ignore[arg-type]
    H.binary_cross_entropy(x, x, reduction="avg")  # type: ignore[arg-type]
    halokern.pach()  # type: ignore[attr-defined]
"""


def test_a_type_checker_sees_results_and_the_names_of_modes(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "typed.py").write_text(TYPED)
    # The project's settings make an ignore that is not needed an error.
    command = [sys.executable, "-m", "mypy", tmp_path / "typed.py"]
    environment = os.environ | {"PYTHONPATH": ""}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
