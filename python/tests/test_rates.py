"""The cost model's rates: their fit, their files, and the rows that the build makes of those."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "schedules/tuned/rates"


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def rows_of(path):
    program = (
        "import sys, pathlib, compiler.glue.rates as r; print(r.table([pathlib.Path(sys.argv[1])]))"
    )
    return run("-B", "-c", program, path)


def test_the_shipped_rates_are_those_of_the_models_terms():
    header = (ROOT / "runtime/planning/resample/costs.h").read_text()
    terms, forms, counts = re.findall(r"to_array<std::string_view>\((.*?)\}\);", header, re.DOTALL)
    shared, of_cuda, forms, counts = (
        set(re.findall(r'"(\w+)"', part)) for part in (*terms.split("On CUDA alone"), forms, counts)
    )
    shared |= {f"{form}.{count}" for form in forms for count in counts}
    # A tile of one channel is too narrow to spill, and a row of many is never short.
    for order in "expand", "shrink":
        shared -= {f"{order}_rows.spilled", f"{order}_channels.short_source_tap"}
    for path in SHIPPED.glob("*.json"):
        rated = set(json.loads(path.read_text())[path.stem]["nanoseconds"])
        # A term with no rate would make its plan look free. The others lack some kernels.
        if path.stem == "cuda":
            assert of_cuda <= rated < shared | of_cuda
        else:
            assert rated == shared if path.stem.startswith("avx") else rated < shared, path.name


def fit(draws, rates):
    timings = rates.with_name("timings.json")
    draws = [{"other_forms": {}} | draw for draw in draws]
    timings.write_text(json.dumps({"hardware": "a CPU", "target": "avx2", "draws": draws}))
    assert run("bench/plans/fit.py", timings, "--rates", rates).returncode == 0
    return json.loads(rates.read_text())


def test_the_fit_finds_known_rates_among_noise_and_outliers(tmp_path):
    draw, known = random.Random(1), {"call": 900, "tap": 0.03, "row": 4}

    def plan(size):
        work = {"call": 1, "tap": 10 ** draw.uniform(3, 7), "row": 10 ** draw.uniform(1, 5)}
        time = sum(known[term] * work[term] * (size if term == "tap" else 1) for term in work)
        noise = draw.uniform(0.95, 1.05) * (10 if draw.random() < 0.03 else 1)
        return {"work": work, "nanoseconds": time * noise}

    sizes = [1, 2, 4, 8]
    draws = [{"element_bytes": size, "plans": {"a": plan(size)}} for size in sizes * 200]
    rates = tmp_path / "rates.json"
    rates.write_text('{"avx512": {"nanoseconds": {"tap": [1, 2, 3, 4]}}}')
    written = fit(draws, rates)
    assert written["avx512"]["nanoseconds"] == {"tap": [1, 2, 3, 4]}
    fitted = written["avx2"]["nanoseconds"]
    assert fitted["tap"] == pytest.approx([0.03 * size for size in sizes], rel=0.1)
    assert fitted["row"] == pytest.approx([4] * 4, rel=0.1)
    assert rows_of(rates).stdout.count("{Target::") == 4


def test_the_fit_puts_close_plans_in_the_order_of_their_times(tmp_path):
    def draw(**times):
        plans = {name: {"work": {name: 1}, "nanoseconds": time} for name, time in times.items()}
        return {"element_bytes": 4, "plans": plans}

    # On average "a" is the slower, but it wins wherever there is a choice.
    draws = [draw(a=120)] * 300 + [draw(a=100, b=108)] * 100
    fitted = fit(draws, tmp_path / "rates.json")["avx2"]["nanoseconds"]
    assert 100 < fitted["a"][2] < fitted["b"][2] < 140


def test_the_fit_prices_a_form_that_was_never_chosen(tmp_path):
    def form(term, time):
        return {"a": {"work": {term: 1}, "nanoseconds": time}}

    draw = {"element_bytes": 4, "plans": form("chosen", 100), "other_forms": form("other", 50)}
    fitted = fit([draw] * 50, tmp_path / "rates.json")["avx2"]["nanoseconds"]
    assert fitted["other"][2] == pytest.approx(50, rel=0.1)


def test_a_file_may_have_a_byte_order_mark_and_crlf(tmp_path):
    path = tmp_path / "rates.json"
    path.write_text('{"avx2":\r\n{"nanoseconds": {"call": [1, 2, 3, 4.5]}}}', encoding="utf-8-sig")
    assert rows_of(path).stdout.strip() == '{Target::avx2, "call", {1.0, 2.0, 3.0, 4.5}},'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"avx2": {"nanoseconds": {"call": [1, 2, 3, -4]}}}', "'call' must be four numbers"),
        ('{"avx2": {"nanoseconds": {"call": 1}}}', "'call' must be four numbers"),
        ('{"neon": {"nanoseconds": {}}}', "got 'neon'"),
        ('{"avx2": {"call": [1, 2, 3, 4]}}', "it must be like"),
        ("[]", "it must be like"),
        ('{"avx2": {"nanos', "line 1"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "rates.json"
    path.write_text(text)
    result = rows_of(path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{path}: ") and cause in result.stderr
