"""Runs the tuner as a user does. Usage: tuner_test.py BUILD BAD_CANDIDATE."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BUILD, BAD_CANDIDATE = Path(sys.argv[1]), Path(sys.argv[2])
TUNE, BENCH = BUILD / "bench/halokern_tune", BUILD / "bench/halokern_bench"
CASE = ["--op", "leaky_relu", "--shape", "100003", "--device", "cpu", "--direction", "forward"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    return result.returncode, result.stdout + result.stderr


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def succeeds(self, *command, **options):
        code, output = run(*command, **options)
        self.assertEqual(code, 0, output)
        return output


class Tuner(Case):
    def compile_bundle(self):
        bundle = self.folder / "bundle"
        self.succeeds(TUNE, "compile", bundle, *CASE)
        return bundle, json.loads((bundle / "plan.json").read_text())

    def records(self, bundle):
        lines = (bundle / "journal.jsonl").read_text().split("\n")
        return [json.loads(line) for line in lines if '"value"' in line and line.endswith("}")]

    def test_bad_candidates_are_reported_and_passed_over(self):
        bundle, plan = self.compile_bundle()
        shutil.copy(BAD_CANDIDATE, bundle / "bad.so")
        good = plan["slots"][0]["candidates"][0]
        planted = [("bad.so", name) for name in ("idle", "crashing", "hanging")] + [("no.so", "x")]
        plan["slots"][0]["candidates"] = [
            {"library": library, "symbol": symbol, "knobs": good["knobs"] | {"lanes": 1000 + i}}
            for i, (library, symbol) in enumerate(planted)
        ]
        (bundle / "plan.json").write_text(json.dumps(plan))

        output = self.succeeds(bundle / "tune", "measure", bundle, "--patience", "3")
        for cause in ("its output is wrong", "it crashed", "it hung", "no.so"):
            self.assertIn(cause, output)
        self.succeeds(TUNE, "merge", bundle, "--table", self.folder / "table.json")
        for entry in json.loads((self.folder / "table.json").read_text())["entries"]:
            self.assertLess(entry["knobs"]["lanes"], 1000)

    def test_an_interrupted_run_resumes(self):
        bundle, _ = self.compile_bundle()
        command = [bundle / "tune", "measure", bundle]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as tuner:
            while not (bundle / "journal.jsonl").exists() or len(self.records(bundle)) < 5:
                time.sleep(0.005)
            tuner.send_signal(signal.SIGTERM)
        self.assertFalse(any(r["key"].startswith("verdict") for r in self.records(bundle)))

        self.assertIn("leaky_relu [100003] float32 forward", self.succeeds(*command))
        keys = [r["key"] for r in self.records(bundle) if r["key"] != "started"]
        self.assertEqual(len(keys), len(set(keys)), "something was measured twice")
        self.assertEqual([r for r in self.records(bundle) if "failure" in str(r["value"])], [])

    def test_candidates_find_every_hook_that_a_kernel_calls(self):
        def symbols(*arguments):
            return set(re.findall(r" (halokern_\w+)", self.succeeds("nm", *arguments)))

        hooks = symbols("--undefined-only", *BUILD.glob("generated/*.o"))
        self.assertIn("halokern_parallel_for", hooks)
        self.assertEqual(hooks - symbols("--dynamic", "--defined-only", TUNE), set())

    def test_a_trace_is_a_file_of_cases(self):
        arguments = '{"size": [40, 50], "mode": "bicubic", "antialias": true}'
        case = ["--op", "interpolate", "--shape", "2,3,20,30", "--args", arguments]
        quick = ["--device", "cpu", "--seconds", "0"]
        traced = os.environ | {"HALOKERN_TRACE": "1"}
        log = self.succeeds(BENCH, *case, "--channels-last", *quick, env=traced)
        self.assertIn("halokern_resample_expand", log)
        lines = [line for line in log.splitlines() if '"op": "interpolate' in line]
        (self.folder / "trace.log").write_text("\n".join(lines))

        results = self.folder / "results.json"
        self.succeeds(BENCH, "--cases", self.folder / "trace.log", *quick, "--json", results)
        replayed = json.loads(results.read_text())["results"]
        self.assertEqual([r["direction"] for r in replayed], ["forward", "backward"])
        for result in replayed:
            self.assertEqual(result["args"], json.loads(arguments))
            self.assertEqual((result["shape"], result["channels_last"]), ([2, 3, 20, 30], True))


class TablesInTheBuild(Case):
    def compile_with(self, knobs, retired=(), **changes):
        entry = {"kernel": "leaky_relu", "form": "dense", "types": "f32", "target": "baseline"}
        table = self.folder / "table.json"
        entries = [entry | {"shapes": "small", "knobs": knobs} | changes]
        table.write_text(json.dumps({"format": 1, "entries": entries}))
        configuration = json.loads((BUILD / "generated/configuration.json").read_text())
        manifest = json.loads(Path(configuration["manifest"]).read_text())
        (self.folder / "manifest.json").write_text(
            json.dumps(manifest | {"retired_knobs": retired})
        )
        configuration |= {"tables": [str(table)], "manifest": str(self.folder / "manifest.json")}
        (self.folder / "configuration.json").write_text(json.dumps(configuration))
        compiler = BUILD / "generators/halokern_compile_activations"
        output = self.folder / "table.cpp"
        return run(compiler, self.folder / "configuration.json", "leaky_relu", "table", output)

    def test_an_entry_becomes_a_variant(self):
        self.assertEqual(self.compile_with({"lanes": 8}), (0, ""))
        self.assertIn("dense_f32_baseline_lanes8", (self.folder / "table.cpp").read_text())

    def test_a_bad_entry_names_the_file_and_the_entry(self):
        for knobs, changes, cause in [
            ({"speed": 1}, {}, "unknown knob 'speed'"),
            ({"lanes": 7}, {}, "knob 'lanes' is 7, but must be one of 4 8 16"),
            ({}, {"kernel": "selu"}, "no such kernel"),
            ({}, {"form": "sparse"}, "no form 'sparse'"),
            ({}, {"shapes": "huge"}, "unknown class of shapes 'huge'"),
        ]:
            code, output = self.compile_with(knobs, **changes)
            self.assertEqual(code, 1)
            self.assertIn("table.json, entry 1", output)
            self.assertIn(cause, output)

    def test_a_retired_knob_gives_a_warning_and_the_default(self):
        code, output = self.compile_with({"speed": 1}, retired=["speed"])
        self.assertEqual(code, 0)
        self.assertRegex(output, 'warning: .*entry 1.*"speed" is retired')


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
