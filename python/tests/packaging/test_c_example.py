"""Builds the C example as its header says, against a prefix that has been moved."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import halokern.arrays

BUILD = Path(halokern.__file__).parents[2]
EXAMPLE = Path(__file__).parents[3] / "examples/resize_picture.c"


@pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="this is not a build tree")
@pytest.mark.skipif(not shutil.which("pkg-config"), reason="no pkg-config")
@pytest.mark.parametrize("package", ["halokern", "halokern_c"])
def test_it_resizes_a_photograph(package, tmp_path):
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"])
    (tmp_path / "first").rename(tmp_path / "moved")
    (folder,) = tmp_path.glob("moved/**/pkgconfig")
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(folder),
        "LD_LIBRARY_PATH": str(folder.parent),
    }
    command = f"cc -std=c99 {EXAMPLE} $(pkg-config --cflags --libs {package}) -o resize"
    subprocess.check_call(command, shell=True, cwd=tmp_path, env=environment)

    picture = skimage.data.chelsea()
    ppm = b"P6\n# a cat\n451 300\n255\n" + picture.tobytes()
    output = subprocess.check_output([tmp_path / "resize", "90", "60"], input=ppm, env=environment)
    view = picture.transpose(2, 0, 1)[None]
    expected = halokern.arrays.interpolate(view, (60, 90), mode="bicubic", antialias=True)
    assert output == b"P6\n90 60\n255\n" + np.moveaxis(expected[0], 0, 2).tobytes()
