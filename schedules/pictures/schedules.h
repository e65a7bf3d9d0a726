// The kernels that prepare pictures. The tables and the arithmetic are in generators/pictures/, and
// the same on both devices; how the bytes meet their weights is not.
#pragma once

#include "generators/spec.h"
#include "schedules/knobs.h"

namespace halokern::gen::pictures {

Kernel alpha_kernel(const Spec& spec, Knobs& knobs);
Kernel tables_kernel(const Spec& spec, Knobs& knobs);

// On the CPU a vector is a run of bytes in one line, and a pass makes lines from lines. The
// horizontal pass therefore runs on a transposed block, whose lines are the picture's columns.
Kernel halves_kernel(const Spec& spec, Knobs& knobs);
Kernel transpose_kernel(const Spec& spec, Knobs& knobs);
Kernel filter_kernel(const Spec& spec, Knobs& knobs);
Kernel blend_across_kernel(const Spec& spec, Knobs& knobs);
Kernel blend_down_kernel(const Spec& spec, Knobs& knobs);
Kernel finish_kernel(const Spec& spec, Knobs& knobs);

// On CUDA a launch takes a whole list, and a thread finds its picture in a record. Pillow's filters
// take `pass` and `down`, and the others `sample`. Both then look their level up in `levels`.
Kernel levels_kernel(const Spec& spec, Knobs& knobs);
Kernel pass_kernel(const Spec& spec, Knobs& knobs);
Kernel down_kernel(const Spec& spec, Knobs& knobs);
Kernel sample_kernel(const Spec& spec, Knobs& knobs);

}  // namespace halokern::gen::pictures
