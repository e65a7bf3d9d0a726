"""Checks the generated code without running it. Usage: check_generated_code.py GENERATED PTXAS."""

import json
import os
import re
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GENERATED, PTXAS = Path(sys.argv[1]), sys.argv[2]
SIZES = {"u8": 1, "f16": 2, "bf16": 2, "i16": 2, "f32": 4, "i32": 4, "f64": 8, "i64": 8}


def some(items):
    """A check of nothing would pass."""
    items = list(items)
    assert items, "there is nothing to check"
    return items


def generated(pattern):
    return some(sorted(GENERATED.glob(pattern)))


def needs(target):
    built = json.loads((GENERATED / "configuration.json").read_text())["targets"]
    return unittest.skipUnless(target in built, f"{target} is not built")


def cuda_variants():
    return some(
        (listing.parent.stem, variant, listing.parent / (symbol + ".ptx"))
        for listing in generated("*.cuda/knobs.json")
        for symbol, variant in {v["symbol"]: v for v in json.loads(listing.read_text())}.items()
    )


def external_symbols():
    return subprocess.check_output(["nm", "--extern-only", *generated("*.o")], text=True)


def widest_access(ptx, instruction):
    accesses = re.findall(instruction + r"\.global(?:\.nc)?(?:\.v(\d))?\.[a-z](\d+)", ptx)
    return max(int(lanes or 1) * int(bits) for lanes, bits in accesses)


class GeneratedCode(unittest.TestCase):
    @unittest.skipUnless(os.path.exists(PTXAS), "no ptxas")
    def test_all_ptx_assembles_for_the_oldest_card_with_its_arrays_in_registers(self):
        def assemble(path):
            command = [PTXAS, "-arch=sm_75", "-o", os.devnull, path]
            return path, subprocess.run(command, capture_output=True, text=True, check=False)

        paths = [path for _, _, path in cuda_variants()]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for path, result in pool.map(assemble, paths):
                with self.subTest(path.name):
                    self.assertEqual(result.returncode, 0, result.stderr)
                    self.assertNotIn(".local", path.read_text())

    def test_aligned_kernels_move_whole_vectors(self):
        checked = 0
        for kernel, variant, path in cuda_variants():
            form = variant["form"]
            if kernel.startswith("pictures") or not re.match(  # a picture has no alignment
                r"dense|scattered|reduced|weighted|aligned|pairs|\w+_x\d|channels_\d", form
            ):
                continue
            sizes = [SIZES[name] for name in variant["types"].split("/")]
            is_tile = kernel.startswith("full_size")
            lanes = variant["knobs"]["alignment" if is_tile else "lanes"]["value"]
            if not kernel.startswith("resample"):
                self.assertGreaterEqual(8 * lanes * max(sizes), 128, path.name)
            # The smaller tensor of a resampling, and a sum, move by single elements.
            loads = not kernel.endswith(("expand", "spread")) and not re.match(
                r"aligned_(rows|\dtaps)", form
            )
            stores = not kernel.endswith(("shrink", "collect", "sum", "slopes"))
            loads &= not (kernel == "sampling_slopes" and "strided_load" in form)
            stores &= "strided_store" not in form
            # Only an interleaved gradient goes out through shared memory.
            stores &= not is_tile or (kernel.endswith("backward") and form == "aligned_channels")
            # The first of these needs no target, and the second reads a grid point by point.
            read = sizes[: 1 if kernel in ("bce_logits_target_backward", "sampling_slopes") else 2]
            written = sizes[1 if "exceeds" in form else 0]
            with self.subTest(path.name):
                ptx = path.read_text()
                if loads:
                    self.assertGreaterEqual(
                        widest_access(ptx, "ld"), min(128, 8 * lanes * max(read))
                    )
                if stores:
                    self.assertGreaterEqual(widest_access(ptx, "st"), min(128, 8 * lanes * written))
            checked += 1
        self.assertGreater(checked, 0)

    def test_no_narrow_store_takes_the_bits_of_a_float(self):
        """ptxas would convert the value."""
        for _, _, path in cuda_variants():
            ptx = path.read_text()
            floats = set(re.findall(r"^(?!cvt|setp)[\w.]+\.f(?:32|64)\s+(%r\w+)", ptx, re.M))
            stored = set(re.findall(r"^st\.[\w.]*[bu](?:8|16)\s.*(%r\w+);", ptx, re.M))
            self.assertEqual(floats & stored, set(), path.name)

    @needs("avx2")
    def test_fused_multiply_adds_stay_in_vectors(self):
        """Halide emits them lane by lane, and counts on LLVM to join them."""
        for path in generated("gelu*.avx*.o"):
            code = subprocess.check_output(["objdump", "--disassemble", path], text=True)
            dense = [f for f in code.split("\n\n") if re.search(r"<\w*dense\w*par_for.*>:", f)]
            with self.subTest(path.name):
                self.assertRegex("".join(dense), r"vfmadd\d+ps")
                self.assertNotRegex("".join(dense), r"vfmadd\d+s[sd]")

    @needs("avx2")
    def test_prefetches_are_instructions_that_fill_the_second_level_cache(self):
        """They are called by a name that only Halide's runtime declares."""
        for path in generated("tanh*.avx2.o"):
            code = subprocess.check_output(["objdump", "--disassemble", "--reloc", path], text=True)
            with self.subTest(path.name):
                self.assertEqual(set(re.findall(r"\S*prefetch\S*", code)), {"prefetcht1"})

    @needs("avx512")
    def test_no_constant_vector_is_loaded_under_a_mask(self):
        """An empty mask never maps the constant's page, and then each load is very slow."""
        for path in generated("*.avx512.o"):
            code = subprocess.check_output(["objdump", "-d", "-Mintel", path], text=True)
            with self.subTest(path.name):
                self.assertEqual(re.findall(r"\{k\d\}.*MMWORD PTR \[rip.*?\]", code), [])

    def test_kernels_keep_no_state_that_callers_would_share(self):
        """TSan does not see inside them."""
        sections = subprocess.check_output(["size", "-A", *generated("*.o")], text=True)
        self.assertIn(".text", sections)
        self.assertEqual(re.findall(r"^\.l?(?:data|bss)\S* +[1-9]\d*", sections, re.M), [])

    def test_no_symbol_belongs_to_halides_runtime(self):
        self.assertEqual(re.findall(r" (_?halide_\w+)", external_symbols()), [])

    def test_no_float_is_converted_by_a_library_call(self):
        """One costs ten times the rest of a resize's work on the element."""
        self.assertEqual(re.findall(r" (__(?:trunc|extend)\w+)", external_symbols()), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
