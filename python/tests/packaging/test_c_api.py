"""Drives the shared library as a program in another language does, knowing only its header."""

import ctypes
import re
import subprocess
from ctypes import byref, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest

import halokern

ROOT, BUILD = Path(__file__).parents[3], Path(halokern.__file__).parents[2]
HEADERS = {
    path.stem: path.read_text()
    for folder in (ROOT, BUILD / "generated")
    for path in folder.glob("include/halokern/*.h")
}
SHARED = BUILD / "runtime/libhalokern_c.so"
pytestmark = pytest.mark.skipif(not SHARED.exists(), reason="this is not a build tree")
INVALID, SHAPE, TYPE, OVERLAP, LIMIT, SCRATCH, UNAVAILABLE = 1, 2, 3, 5, 6, 8, 10


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": [*fields.items()]})


Allocate = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t)
Task = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_int)
ParallelFor = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_int, Task, c_void_p)
Numbers = ctypes.POINTER(c_int64)
Tensor = struct(
    data=c_void_p,
    dtype=c_int32,
    rank=c_int32,
    shape=Numbers,
    strides=Numbers,
    device=c_int32,
    index=c_int32,
)
Execution = struct(
    size=c_size_t,
    stream=c_void_p,
    scratch=c_void_p,
    scratch_bytes=c_size_t,
    allocate=Allocate,
    parallel_for=ParallelFor,
    user_data=c_void_p,
    dry_run=ctypes.POINTER(c_size_t),
    loads=c_int32,
    threads=c_int32,
)
Hardtanh = struct(size=c_size_t, low=c_double, high=c_double, later=c_double)
Resize = struct(size=c_size_t, mode=c_int32, flags=c_int32 * 3, factors=c_void_p, count=c_size_t)
LINEAR = Resize(ctypes.sizeof(Resize), 3)


@pytest.fixture(scope="module")
def library():
    loaded = ctypes.CDLL(str(SHARED))
    loaded.halokern_last_error.restype = loaded.halokern_version.restype = ctypes.c_char_p
    return loaded


def tensor(array, **changes):
    result = Tensor(array.ctypes.data, 2, array.ndim, (c_int64 * array.ndim)(*array.shape))
    for name, value in changes.items():
        setattr(result, name, value)
    return byref(result)


def execution(**fields):
    return byref(Execution(ctypes.sizeof(Execution), **fields))


def c_functions():
    return set(re.findall(r" (halokern_\w+)\(", HEADERS["halokern_c"] + HEADERS["halokern_c_core"]))


def test_every_cpp_operator_has_a_c_function():
    text = "".join(HEADERS[name] for name in HEADERS if name != "direct")
    text = re.sub(r"(?s)namespace detail \{.*?namespace detail", "", text)
    in_cpp = set(re.findall(r"^(?:void|Dims|int|std::size_t|Placement) (\w+)\(", text, re.M))
    assert {"interpolate", "mish_backward", "mask_bytes"} <= in_cpp
    assert {f"halokern_{name}" for name in in_cpp} - c_functions() == set()


def test_the_shared_library_exports_the_c_api_alone(library):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", SHARED], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == c_functions()
    version = re.findall(r"#define \w+ (\d+)", HEADERS["version"])
    assert library.halokern_version().decode() == ".".join(version)


def test_a_released_struct_only_gains_fields_at_its_end():
    text = re.sub(r"(?s)/\*.*?\*/", "", HEADERS["halokern_c"] + HEADERS["halokern_c_core"])
    structs = dict(re.findall(r"(?s)typedef struct (\w+) \{(.*?)\}", text))
    released = (ROOT / "tests/stored/0.2.0/c_structs.txt").read_text().splitlines()
    assert len(released) > 15
    for name, fields in (line.split(": ") for line in released):
        today = re.sub(r"(\w+) (\w+), ", r"\1 \2; \1 ", " ".join(structs[name].split()))
        assert today.startswith(re.sub(r"(\w+) (\w+), ", r"\1 \2; \1 ", fields)), name


def test_an_older_struct_keeps_the_defaults_of_the_fields_that_it_lacks(library):
    x, y = np.float32([-3, 3]), np.zeros(2, np.float32)
    for size, expected in ((24, [-2, 2]), (16, [-2, 1]), (8, [-1, 1])):
        assert (
            library.halokern_hardtanh(tensor(x), tensor(y), byref(Hardtanh(size, -2, 2)), None) == 0
        )
        assert y.tolist() == expected


def test_bad_arguments_give_a_status_and_a_message_and_write_nothing(library):
    x, y = np.ones((1, 1, 4), np.float32), np.zeros((1, 1, 4), np.float32)
    good = {"input": tensor(x), "output": tensor(y), "options": None, "execution": None}
    huge = (c_int64 * 3)(1 << 40, 1 << 40, 4)
    on_no_gpu = {"input": tensor(x, device=1, index=99), "output": tensor(y, device=1, index=99)}
    for changes, status, words in [
        ({"input": None}, INVALID, "input is null"),
        ({"output": None}, INVALID, "output is null"),
        ({"input": tensor(x, data=None)}, INVALID, "input"),
        ({"input": tensor(x, shape=None)}, INVALID, "null array"),
        ({"input": tensor(x, rank=-1)}, INVALID, "0 to 16 axes, got -1"),
        ({"input": tensor(x, rank=1 << 30)}, LIMIT, "0 to 16 axes"),
        ({"input": tensor(x, shape=huge)}, LIMIT, "2^56"),
        ({"input": tensor(x, dtype=258)}, INVALID, "unknown dtype 258"),
        ({"input": tensor(x, dtype=7)}, TYPE, "int32"),
        ({"input": tensor(x, device=256)}, INVALID, "unknown device_type 256"),
        ({"input": tensor(x[..., :3])}, SHAPE, "shape"),
        ({"output": tensor(y, strides=(c_int64 * 3)(0, 0, 0))}, OVERLAP, "output"),
        ({"options": byref(Hardtanh(24, 2, 1))}, INVALID, "min_val"),
        ({"options": byref(Hardtanh())}, INVALID, "DEFAULTS"),
        ({"options": byref(Hardtanh(32))}, INVALID, "a later one"),
        ({"execution": execution(threads=-1)}, INVALID, "threads"),
        ({"execution": byref(Execution())}, INVALID, "execution has the struct_size 0"),
        (on_no_gpu, UNAVAILABLE, "CUDA"),
    ]:
        assert library.halokern_hardtanh(*(good | changes).values()) == status, words
        assert re.match(f"hardtanh: .*{re.escape(words)}", library.halokern_last_error().decode())
        assert not y.any()
    for bad in (
        Resize(LINEAR.size, -1),
        Resize(LINEAR.size, count=1),
        Resize(LINEAR.size, count=1 << 62),
    ):
        assert library.halokern_interpolate(tensor(x), tensor(y), byref(bad), None) == INVALID
    assert library.halokern_hardtanh(*good.values()) == 0
    assert y.all()


def test_no_function_follows_a_null_pointer(library):
    asking = {
        f"halokern_{name}" for name in ("last_error", "version", "cuda_device_count", "mode_name")
    }
    for name in c_functions() - asking - {"halokern_contiguous_strides"}:
        assert getattr(library, name)(*[None] * 9) in (INVALID, SHAPE), name


def test_scratch_memory_and_threads_may_be_the_callers(library):
    x, y = np.ones((4, 8, 90, 90), np.float32), np.zeros((4, 8, 200, 200), np.float32)
    resize = tensor(x), tensor(y), byref(LINEAR)
    needed = c_size_t()
    assert library.halokern_interpolate(*resize, execution(dry_run=ctypes.pointer(needed))) == 0
    assert needed.value > 0
    assert not y.any()

    room = np.empty(needed.value, np.uint8)
    too_little = execution(scratch=room.ctypes.data, scratch_bytes=16)
    assert library.halokern_interpolate(*resize, too_little) == SCRATCH
    seen = []

    def allocate(user_data, size):
        seen.append((user_data, size <= room.size))
        return room.ctypes.data

    def parallel_for(user_data, count, task, closure):
        seen.append((user_data, count > 1))
        for index in reversed(range(count)):
            task(closure, index)

    ours = execution(
        allocate=Allocate(allocate), parallel_for=ParallelFor(parallel_for), user_data=7
    )
    assert library.halokern_interpolate(*resize, ours) == 0
    assert seen == [(7, True), (7, True)]
    np.testing.assert_allclose(y, 1, rtol=1e-6)
