"""Builds programs on the C API as the docs say, against an installed prefix."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import halokern.arrays

BUILD = Path(halokern.__file__).parents[2]
EXAMPLE = Path(__file__).parents[3] / "examples/resize_picture.c"
# A stub of rustup may be there with no toolchain.
HAS_RUST = subprocess.run("cargo --version", shell=True, capture_output=True).returncode == 0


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


@pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="this is not a build tree")
@pytest.mark.skipif(not HAS_RUST, reason="no Rust")
def test_the_lines_for_rust_link_a_program(tmp_path):
    subprocess.check_output(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"])
    (library,) = tmp_path.glob("prefix/**/libhalokern_core.a")
    lines = re.search(
        r"```rust\n(.*?)```", (EXAMPLE.parents[1] / "docs/c-api.md").read_text(), re.S
    )
    (tmp_path / "src").mkdir()
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        "build.rs": f"fn main() {{\n{lines[1].replace('PREFIX/lib', str(library.parent))}}}",
        "src/main.rs": """
            extern "C" {
                fn halokern_fit_longer_side(h: i64, w: i64, side: i64, size: *mut i64) -> i32;
            }
            fn main() {
                let mut size = [0; 2];
                let status = unsafe { halokern_fit_longer_side(300, 451, 1024, size.as_mut_ptr()) };
                print!("{status} {size:?}");
            }""",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert (
        subprocess.check_output(["cargo", "run", "-q", "--offline"], cwd=tmp_path)
        == b"0 [681, 1024]"
    )
