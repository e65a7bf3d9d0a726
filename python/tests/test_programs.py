"""The example and the benchmark, run as a user runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(program, *flags):
    return subprocess.check_output([sys.executable, ROOT / program, *flags], text=True)


def test_the_unet_learns_as_it_does_with_pytorch(device):
    output = run(
        "examples/train_unet.py",
        "--device",
        device,
        "--steps",
        "13",
        "--batch",
        "3",
        "--side",
        "40",
    )
    losses = [float(word) for word in re.search(r"halokern +loss ([\d. ]+?)  ", output)[1].split()]
    assert losses[-1] < losses[0] - 0.02
    assert float(re.search(r"at most (\S+)\.", output)[1]) < 1e-3
    assert "identical weights" in output


def test_the_benchmark_times_every_peer(device, tmp_path):
    case = {
        "op": "interpolate",
        "shape": [2, 3, 9, 9],
        "args": {"size": [20, 14], "mode": "bilinear"},
    }
    (tmp_path / "cases.json").write_text("\ufeff" + json.dumps([case]) + "\r\n")
    files = "--cases", tmp_path / "cases.json", "--json", tmp_path / "results.json"
    files += "--chart", tmp_path / "chart.svg"
    run("bench/peers.py", *files, "--device", device, "--dtype", "float32", "--seconds", "0")
    (result,) = json.loads((tmp_path / "results.json").read_text())["results"]
    assert list(result["seconds"]) == ["halokern", "eager", "compile"]
    assert "torch.compile" in (tmp_path / "chart.svg").read_text()


def test_the_benchmark_of_models_switches_them(device, tmp_path):
    flags = "--match", "dcgan", "--device", device, "--seconds", "0"
    assert "tiny step" in run("bench/models.py", *flags, "--json", tmp_path / "results.json")
    (result,) = json.loads((tmp_path / "results.json").read_text())["results"]
    assert list(result["seconds"]) == ["stock", "auto", "plain"]
