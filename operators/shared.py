"""The families that have no operator of their own."""

from compiler.glue.description import *

CORE = Family(
    "core",
    [],
    ["core"],
    kernels=[
        Kernel("repack", "repack"),
        Kernel("resample_fill", "fill"),
        Kernel("logits_partial_sums", "logit_lists"),
    ],
)

# What interpolate and pictures share: the filters, and the CPU's passes over lines of bytes.
RESAMPLE_CORE = Family(
    "resample_core",
    [CORE],
    ["pictures", "resample"],
    planning="lines",
    kernels=[
        Kernel("pictures_tables", "picture_tables"),
        Kernel("pictures_halves", "picture_halves"),
        Kernel("pictures_transpose", "picture_transpose"),
        Kernel("pictures_filter", "picture_filter"),
        Kernel("pictures_short_filter", "picture_short_filter"),
        Kernel("pictures_blend_across", "picture_lines"),
        Kernel("pictures_blend_down", "picture_lines"),
        Kernel("pictures_finish", "picture_finish"),
    ],
)

# The copy whose rate the benchmark takes as the memory floor.
BASELINE = Family(
    "baseline",
    [CORE],
    ["pointwise", "core"],
    kernels=[Kernel("copy", "copy", 'map_of([](Map& map) { map.output(map.input("input")); })')],
)
