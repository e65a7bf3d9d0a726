"""Runs the build's steps on users' tuning tables. Usage: tables_test.py BUILD."""

import json
import shutil
import sys
import unittest
from pathlib import Path

from commands import Case, run

BUILD = Path(sys.argv[1])
PTXAS = shutil.which("ptxas")
STORED = Path(__file__).parents[1] / "stored"
ENTRY = {"kernel": "leaky_relu", "form": "dense", "types": "f32", "target": "baseline"}
ENTRY |= {"shapes": "small", "knobs": {"lanes": 8}}


class TablesInTheBuild(Case):
    def write_requests(self, entries, **manifest_changes):
        table = self.folder / "table.json"
        table.write_text(json.dumps({"format": 1, "entries": entries}))
        configuration = json.loads((BUILD / "generated/configuration.json").read_text())
        manifest = json.loads(Path(configuration["manifest"]).read_text())
        (self.folder / "manifest.json").write_text(json.dumps(manifest | manifest_changes))
        configuration |= {"tables": [str(table)], "manifest": str(self.folder / "manifest.json")}
        (self.folder / "configuration.json").write_text(json.dumps(configuration))
        program = BUILD / "generators/halokern_write_requests"
        return run(program, self.folder / "configuration.json", self.folder / "requests")

    def compile(self, kernel, what, *output):
        request = self.folder / f"requests/{kernel}.json"
        family = json.loads(request.read_text())["family"]
        return run(BUILD / f"generators/halokern_compile_{family}", request, what, *output)

    def build(self, changes, kernel="leaky_relu", **manifest_changes):
        """The exit code, the messages, and the rows of the dispatch table that are tuned."""
        code, messages = self.write_requests([ENTRY | changes], **manifest_changes)
        if code == 0:
            code, more = self.compile(kernel, "table", self.folder / "table.cpp")
            messages += more
        return code, messages, self.tuned_rows() if code == 0 else None

    def tuned_rows(self):
        lines = (self.folder / "table.cpp").read_text().splitlines()
        return [line for line in lines if "}(), true, " in line]

    def test_an_entry_becomes_a_variant(self):
        code, messages, (row,) = self.build({})
        self.assertEqual((code, messages), (0, ""))
        self.assertIn("dense_f32_baseline_lanes8", row)

    def test_an_entry_may_name_a_plan(self):
        entry = {"kernel": "resample_expand", "form": "compensated", "shapes": "any", "knobs": {}}
        _, _, (row,) = self.build(entry | {"plan": "direct"}, "resample_expand")
        self.assertIn('"any", "direct"', row)

    def test_a_typo_names_the_file_and_the_entry(self):
        for changes, cause in [
            ({"knobs": {"speed": 1}}, "unknown knob 'speed'"),
            ({"knobs": {"lanes": 7}}, "knob 'lanes' is 7, but must be one of 4 8 16"),
            ({"kernel": "selu"}, "no such kernel"),
            ({"form": "sparse"}, "no form 'sparse'"),
            ({"shapes": "huge"}, "unknown class of shapes 'huge'"),
            ({"plan": "direct"}, "unknown plan 'direct'"),
        ]:
            code, messages, _ = self.build(changes)
            self.assertEqual(code, 1)
            self.assertIn("table.json, entry 1", messages)
            self.assertIn(cause, messages)

    def test_the_shapes_of_another_kernel_give_a_warning(self):
        code, messages, rows = self.build({"shapes": "wide_steep"})
        self.assertEqual((code, rows), (0, []))
        self.assertRegex(messages, "warning: .*entry 1.*'wide_steep'.*small")

    def test_old_names_migrate(self):
        old = {"kernel": "lrelu", "form": "flat", "shapes": "tiny", "knobs": {"width": 8}}
        renamed = [
            {"from": {"kernel": "lrelu"}, "to": {"kernel": "leaky_relu"}},
            {"from": {"kernel": "leaky_relu", "form": "flat"}, "to": {"form": "dense"}},
            {"from": {"shapes": "tiny"}, "to": {"shapes": "small"}},
            {"from": {"knob": "width"}, "to": {"knob": "lanes"}},
            {"from": {"kernel": "relu", "form": "dense"}, "to": {"form": "sparse"}},
        ]
        self.assertEqual(self.build(old, renamed=renamed), self.build({}))

    def test_a_retired_entry_gives_a_warning_and_is_skipped(self):
        for gone in ({"kernel": "selu"}, {"form": "sparse"}, {"types": "f64", "target": "avx512"}):
            code, messages, rows = self.build(gone, retired=[gone])
            self.assertEqual((code, rows), (0, []))
            self.assertRegex(messages, "warning: .*entry 1.* is retired; the entry is skipped")

    def test_a_form_may_be_retired_from_the_kernels_of_one_build(self):
        entry = {"form": "strided", "target": "avx2", "knobs": {"task_size": 8192}}
        code, messages, rows = self.build(entry)
        self.assertEqual((code, rows), (0, []))
        self.assertIn("is retired", messages)
        code, messages, _ = self.build(
            entry | {"kernel": "resample_gather", "knobs": {}, "shapes": "any"}
        )
        self.assertEqual((code, messages), (0, ""))

    def test_a_retired_knob_or_value_gives_a_warning_and_the_default(self):
        retired = [{"knob": "speed"}, {"knob": "task_size", "value": 7}]
        for knobs in ({"speed": 1}, {"task_size": 7}):
            code, messages, rows = self.build({"knobs": knobs | {"lanes": 8}}, retired=retired)
            self.assertEqual((code, rows), (0, self.build({})[2]))
            self.assertRegex(messages, "warning: .*entry 1.* is retired; the default is used")
        self.assertEqual(self.build({"knobs": {"task_size": 9}}, retired=retired)[0], 1)

    def test_every_entry_of_a_released_table_is_in_use(self):
        targets = json.loads((BUILD / "generated/configuration.json").read_text())["targets"]
        for table in STORED.glob("*/tuning.json"):
            self.check_in_use(json.loads(table.read_text())["entries"], targets)

    def check_in_use(self, entries, targets):
        self.assertEqual(self.write_requests(entries), (0, ""))
        for kernel in {entry["kernel"] for entry in entries}:
            self.assertEqual(self.compile(kernel, "table", self.folder / "table.cpp"), (0, ""))
            own = [e for e in entries if e["kernel"] == kernel]
            own = [e for e in own if ("cuda" if "sm_" in e["target"] else e["target"]) in targets]
            rows = self.tuned_rows()
            self.assertEqual(len(rows), len(own), kernel)
            for entry in own:
                knobs = [f"k.{name} = {value};" for name, value in entry["knobs"].items()]
                parts = [*knobs, f'"{entry["shapes"]}"']
                self.assertTrue(any(all(part in row for part in parts) for row in rows), entry)

    @unittest.skipUnless(PTXAS, "no ptxas")
    def test_machine_code_is_assembled_from_the_ptx_that_each_card_would_load(self):
        self.write_requests([])
        request = self.folder / "requests/silu.json"
        changes = {"architectures": [75, 90], "without_types": ["f16", "f32", "f64"]}
        changes["targets"] = ["cuda"]
        request.write_text(json.dumps(json.loads(request.read_text()) | changes))
        self.assertEqual(self.compile("silu", "cuda", self.folder / "silu.cuda.o"), (0, ""))
        source = self.folder / "silu.machine_code.cpp"
        self.assertEqual(self.compile("silu", "machine_code", source, PTXAS), (0, ""))

        stem = self.folder / "silu.machine_code/halokern_silu_dense_bf16_cuda"
        self.assertIn("cvt.rn.bf16.f32", Path(f"{stem}_sm90.ptx").read_text())
        self.assertNotRegex(Path(f"{stem}_sm75.ptx").read_text(), r"cvt\.rn\.(bf16|ftz\.f16)")
        root, output = Path(__file__).parents[2], self.folder / "code.o"
        folders = root, root / "include", BUILD / "generated/include"
        self.succeeds("c++", "-c", *(f"-I{each}" for each in folders), source, "-o", output)
        for card in (75, 90):
            self.assertIn(Path(f"{stem}_sm{card}.cubin").read_bytes(), output.read_bytes())

    def test_a_new_entry_compiles_its_own_variant_alone(self):
        def build(entries):
            self.assertEqual(self.write_requests(entries), (0, ""))
            self.assertEqual(self.compile("relu", "baseline", self.folder / "relu.o"), (0, ""))
            files = [*self.folder.glob("requests/*"), *self.folder.glob("relu/*.o")]
            return {file.name: file.stat().st_mtime_ns for file in files}

        before, after = build([]), build([ENTRY | {"kernel": "relu"}])
        changed = {name for name, time in after.items() if before.get(name) != time}
        self.assertEqual(changed, {"relu.json", "halokern_relu_dense_f32_baseline_lanes8.o"})
        self.assertIn("baseline_lanes8", self.succeeds("nm", self.folder / "relu.o"))
        self.assertEqual(build([]).keys(), before.keys())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
