"""Runs a kernel compiler against a cache of its own. Usage: cache_test.py BUILD."""

import json
import os
import sys
import tempfile
import unittest
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import Case, run

BUILD = Path(sys.argv[1])


class VariantCache(Case):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "a cache"
        request = json.loads((BUILD / "generated/requests/relu.json").read_text())
        request |= {"targets": ["baseline", "cuda"], "entries": []}
        self.request = request | {"without_types": ["f16", "bf16", "f64"]}

    def compile(self, target="baseline", **settings):
        """In a new build folder."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "request.json").write_text(json.dumps(self.request))
        compiler = BUILD / "generators/halokern_compile_activations"
        environment = os.environ | {"HALOKERN_CACHE": str(self.cache)} | settings
        command = compiler, folder / "request.json", target, folder / "relu.o"
        return *run(*command, env=environment), folder

    def build(self, *target, **settings):
        code, messages, folder = self.compile(*target, **settings)
        self.assertEqual((code, messages), (0, ""))
        return {file.name: file.read_bytes() for file in folder.glob("relu/*")}

    def entries(self):
        """An entry that is written again has another inode."""
        return {path: path.stat().st_ino for path in self.cache.glob("variants/*/*")}

    def test_a_second_build_takes_the_same_files_from_it(self):
        for target in ("baseline", "cuda"):
            first, kept = self.build(target), self.entries()
            self.assertEqual((self.build(target), self.entries()), (first, kept))
        self.assertEqual(len(kept), 5)
        self.assertTrue(any(name.endswith(".ptx") for name in first))

    def test_a_damaged_entry_or_another_variants_is_not_used(self):
        expected = self.build()
        one, other = self.entries()
        whole = one.read_bytes()
        flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
        for damaged in (b"", whole[: len(whole) // 2], flipped, other.read_bytes()):
            one.write_bytes(damaged)
            self.assertEqual(self.build(), expected)
            self.assertEqual(one.read_bytes(), whole)

    def test_halides_settings_are_part_of_the_key(self):
        self.build()
        self.build(HL_LLVM_ARGS="-enable-misched=false")
        self.assertEqual(len(self.entries()), 4)

    def test_a_key_has_the_toolchain_and_the_inputs_constraints_but_no_path(self):
        self.build()
        streams = (path.read_bytes().partition(b"\n")[2][8:] for path in self.entries())
        (dense,) = (text for s in streams if b"relu_dense" in (text := zlib.decompress(s, -15)))
        for line in (BUILD / "generators/toolchain.sha256").read_bytes().splitlines():
            self.assertIn(line.split()[0], dense)
        self.assertRegex(dense, rb"input\w*:4;0;0;[^;]*;1;")  # its alignment, and its first stride
        self.assertNotIn(bytes(BUILD), dense)

    def test_the_hashed_library_names_no_folder_of_this_build(self):
        library = (BUILD / "generators/libhalokern_lowering.a").read_bytes()
        for folder in (bytes(Path(__file__).parents[2]), b"dependencies/"):
            self.assertFalse(folder in library, folder)

    def test_builds_may_share_it_at_once(self):
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: self.build(), range(4)))
        self.assertEqual(results, [self.build()] * 4)
        self.assertEqual(len(self.entries()), 2)

    def test_the_least_recently_used_go_to_keep_its_bound(self):
        self.build()
        for entry in self.entries():
            draft = entry.with_suffix(".part1")  # as a killed build leaves it
            draft.write_bytes(bytes(99_000))
            os.utime(draft, (0, 0))
            entry.unlink()
        self.build(HALOKERN_CACHE_MB="6")
        self.assertEqual([entry.suffix for entry in self.entries()], ["", ""])

    def test_a_build_does_without_it(self):
        expected = self.build(HALOKERN_CACHE="off", XDG_CACHE_HOME=str(self.cache))
        self.assertFalse(self.cache.exists())
        self.cache.write_text("not a folder")
        self.assertEqual(self.build(), expected)

    def test_it_lies_with_the_users_other_caches(self):
        self.build(HALOKERN_CACHE="", XDG_CACHE_HOME="", HOME=str(self.folder))
        self.assertEqual(len([*self.folder.glob(".cache/halokern/variants/*/*")]), 2)

    def test_a_setting_that_makes_no_sense_is_named(self):
        for name, value in ("HALOKERN_CACHE", "here"), ("HALOKERN_CACHE_MB", "1 GB"):
            code, messages, _ = self.compile(**{name: value})
            self.assertEqual(code, 1)
            self.assertRegex(messages, f"{name} takes .* got {value}")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
