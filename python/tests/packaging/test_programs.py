"""The examples and the benchmarks, run as a user runs them."""

import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageStat

ROOT = Path(__file__).parents[3]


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


def test_the_segmenter_follows_the_stock_loss_and_saves_its_labels(device, tmp_path):
    flags = "--device", device, "--steps", "30", "--output", tmp_path / "labels.png"
    output = run("examples/train_segmenter.py", *flags)
    assert float(re.search(r"at most (\S+)\.", output)[1]) < 1e-2
    assert int(re.search(r"(\d+)% of the labels", output)[1]) > 60
    picture = Image.open(tmp_path / "labels.png")
    assert (picture.size, len(picture.getcolors())) == ((512, 512), 4)


def test_the_benchmark_checks_and_times_the_operators_on_logits(device, tmp_path):
    cases = {
        case["op"]: case for case in json.loads((ROOT / "bench/cases/logits.json").read_text())
    }
    for case in cases.values():
        case["shape"], case["args"]["size"] = [2, 3, 4, 5], [9, 20]
    (tmp_path / "cases.json").write_text(json.dumps([*cases.values()]))
    files = "--cases", tmp_path / "cases.json", "--json", tmp_path / "results.json"
    run("bench/peers/peers.py", *files, "--device", device, "--no-compile", "--seconds", "0")
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert [len(result["seconds"]["eager"]) for result in results] == [2, 1, 1, 2, 2]


def test_the_benchmark_checks_and_times_the_norms(device, tmp_path):
    cases = json.loads((ROOT / "bench/cases/norms.json").read_text())[::5]
    (tmp_path / "cases.json").write_text(json.dumps([c | {"shape": [4, 64, 5, 6]} for c in cases]))
    files = "--cases", tmp_path / "cases.json", "--json", tmp_path / "results.json"
    run("bench/peers/peers.py", *files, "--device", device, "--no-compile", "--seconds", "0")
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert {r["op"] for r in results if r["backward_share"]} == {c["op"] for c in cases}


def test_the_benchmark_checks_and_times_sampling(device, tmp_path):
    cases = json.loads((ROOT / "bench/cases/sampling.json").read_text())
    for case in cases:
        axes = len(case["args"]["size"])
        case["shape"], case["args"]["size"] = [2, 3, *[6] * axes], [7] * axes
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    flags = "--cases", tmp_path / "cases.json", "--device", device, "--dtype", "float32"
    output = run("bench/peers/peers.py", *flags, "--no-compile", "--seconds", "0")
    assert all(kind in output for kind in ("in 2-D", "in 3-D", "of labels", "forward alone"))


def test_two_photographs_are_registered(device, tmp_path):
    flags = "--device", device, "--steps", "30", "--output", tmp_path / "registered.png"
    output = run("examples/register_pictures.py", *flags)
    given, by_matrix, by_flow = map(float, re.findall(r"difference (\S+)", output))
    assert by_flow < 0.7 * by_matrix < 0.7 * 0.8 * given
    assert Image.open(tmp_path / "registered.png").size == (3 * 741, 500)


def test_the_picture_of_the_paddings_is_the_examples(tmp_path):
    run("examples/compare_paddings.py", "--output", tmp_path / "paddings.png")
    drawn, shown = map(Image.open, (tmp_path / "paddings.png", ROOT / "docs/sampling.png"))
    assert max(ImageStat.Stat(ImageChops.difference(drawn, shown)).mean) < 1


def test_the_fused_resnet_starts_as_torchvisions_and_learns(device):
    flags = "--device", device, "--batch", "2", "--steps", "2", "--no-compile"
    output = run("examples/train_resnet.py", *flags)
    fused, stock = ([*map(float, both)] for both in re.findall(r"from (\S+) to (\S+)", output))
    assert fused[0] == pytest.approx(stock[0], rel=0.05)
    assert fused[1] < fused[0]


def test_the_benchmark_times_every_peer(device, tmp_path):
    case = {
        "op": "interpolate",
        "shape": [2, 3, 9, 9],
        "args": {"size": [20, 14], "mode": "bilinear"},
    }
    (tmp_path / "cases.json").write_text("\ufeff" + json.dumps([case]) + "\r\n")
    files = "--cases", tmp_path / "cases.json", "--json", tmp_path / "results.json"
    files += "--chart", tmp_path / "chart.svg"
    run("bench/peers/peers.py", *files, "--device", device, "--dtype", "float32", "--seconds", "0")
    (result,) = json.loads((tmp_path / "results.json").read_text())["results"]
    has_onednn = device == "cpu" and any(metadata.distributions(name="onednn-cpu-gomp"))
    assert list(result["seconds"]) == ["halokern", "eager", "compile", *["onednn"] * has_onednn]
    assert "torch.compile" in (tmp_path / "chart.svg").read_text()


def test_the_benchmark_of_models_switches_them(device, tmp_path):
    flags = "--match", "dcgan", "--device", device, "--seconds", "0", "--no-compile"
    assert "tiny step" in run("bench/peers/models.py", *flags, "--json", tmp_path / "results.json")
    (result,) = json.loads((tmp_path / "results.json").read_text())["results"]
    assert list(result["seconds"]) == ["stock", "auto", "kept", "all"]


def test_the_search_checks_its_draws_and_lists_the_slowest_first(device):
    flags = "--draws", "8", "--elements", "500000", "--seconds", "0", "--below", "inf"
    output = run("bench/peers/search.py", "--device", device, *flags)
    speedups = [float(word) for word in re.findall(r"^ *([\d.]+)x ", output, re.MULTILINE)]
    assert speedups == sorted(speedups)
    assert f"{len(speedups)} of {len(speedups)} timed steps" in output
    assert speedups or device == "cuda"  # where steps this small may all be left out
