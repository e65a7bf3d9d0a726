"""Runs the tuner as a user does. Usage: tuner_test.py BUILD BAD_CANDIDATE."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from commands import Case, run

BUILD, BAD_CANDIDATE = Path(sys.argv[1]), Path(sys.argv[2])
TUNE, BENCH = BUILD / "bench/halokern_tune", BUILD / "bench/halokern_bench"
CASE = ["--op", "leaky_relu", "--shape", "100003", "--device", "cpu", "--direction", "forward"]


class Tuner(Case):
    def compile_bundle(self, *flags):
        bundle = self.folder / "bundle"
        self.succeeds(TUNE, "compile", bundle, *CASE, *flags)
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

    def measured_bundle(self, verdict):
        bundle, plan = self.compile_bundle("--candidates", "1")
        slot = plan["slots"][0]
        name = " ".join(slot[key] for key in ("kernel", "form", "types", "target", "shapes"))
        value = {"target": slot["target"], "hardware": "", "cases": []} | verdict
        record = {"key": f"verdict on {name}", "value": value}
        (bundle / "journal.jsonl").write_text(json.dumps(record) + "\n")
        return bundle

    def test_merging_refuses_a_table_that_would_not_build(self):
        bundle = self.measured_bundle({"knobs": {"task_size": 8192}})
        table = self.folder / "table.json"
        entry = {"kernel": "gelu", "form": "dense", "types": "f32", "target": "avx2", "knobs": {}}
        for change, cause in [
            ({"kernel": "geloo"}, "no such kernel"),
            ({"form": "dens"}, "no form 'dens'"),
            ({"knobs": {"lane": 8}}, "unknown knob 'lane'"),
        ]:
            text = json.dumps({"format": 1, "entries": [entry | change]})
            table.write_text(text)
            code, output = run(TUNE, "merge", bundle, "--table", table)
            self.assertEqual(code, 1)
            self.assertRegex(output, f"^error: {table}, entry 1 .*{cause}")
            self.assertEqual(table.read_text(), text)

    def test_merging_keeps_a_link_and_the_permissions(self):
        bundle = self.measured_bundle({"knobs": {"task_size": 8192}})
        table, link = self.folder / "table.json", self.folder / "link.json"
        link.symlink_to(table.name)
        self.succeeds(TUNE, "merge", bundle, "--table", link)  # which leads nowhere yet
        table.write_text('{"format": 1, "entries": []}')
        table.chmod(0o600)
        self.succeeds(TUNE, "merge", bundle, "--table", link)
        self.assertTrue(link.is_symlink())
        self.assertEqual(table.stat().st_mode & 0o777, 0o600)
        self.assertEqual(json.loads(table.read_text())["entries"][0]["knobs"], {"task_size": 8192})

    def test_other_plans_are_tried_and_a_winner_reaches_the_table(self):
        bundle, table = self.folder / "bundle", self.folder / "table.json"
        case = ["--op", "interpolate", "--shape", "2,3,20,30", "--device", "cpu"]
        case += ["--direction", "forward", "--args", '{"size": [47, 51], "mode": "bicubic"}']
        self.succeeds(TUNE, "compile", bundle, *case, "--candidates", "0")
        plan = json.loads((bundle / "plan.json").read_text())
        plan["slots"][0]["launch_knobs"] = {}
        (bundle / "plan.json").write_text(json.dumps(plan))
        self.succeeds(bundle / "tune", "measure", bundle)
        records = [r for r in self.records(bundle) if not r["key"].startswith("verdict")]
        timed = [r for r in records if " by " in r["key"] and "seconds" in r["value"]]
        self.assertEqual(
            {r["key"].split(" by ")[1].split()[0] for r in timed}, {"shrink", "by_axis", "direct"}
        )

        # A resumed run believes its journal, so this plan wins.
        key = next(r["key"] for r in timed if r["key"].endswith("direct"))
        fast = {"seconds": [1e-9], "spread": 0}
        records += [{"key": key + end, "value": fast} for end in ("", " again", " and again")]
        (bundle / "journal.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
        self.assertIn("the plan direct", self.succeeds(bundle / "tune", "measure", bundle))
        self.succeeds(TUNE, "merge", bundle, "--table", table)
        (entry,) = json.loads(table.read_text())["entries"]
        self.assertEqual((entry["kernel"], entry["plan"]), ("resample_expand", "direct"))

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


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
