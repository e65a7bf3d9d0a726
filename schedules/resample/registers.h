// Schedules that keep a block of sums in registers, on either device.
#pragma once

#include "generators/resample/direct.h"
#include "generators/resample/periodic.h"
#include "schedules/loops.h"

namespace halokern::gen {

// How a kernel of this form and device should add its taps.
Gather::Sum sum_for(const Spec& spec);

// As keep_in_registers, with the loops over the taps around it.
void accumulate_at(Gather& gather, const Halide::LoopLevel& level, const RegisterBlock& block);
// One wide load fetches a tap's weights for the whole group, which runs along `var`.
void load_weights_together(Gather& gather, const Var& var);

// Keeps the sums of a block of pixels at `level`, each pass inside the next.
void accumulate_at(Direct& direct, Halide::LoopLevel level);

// Unrolls an item at `level`, with vectors along dimension `vector`. Each pass computes one row or
// slice at a time for the next.
void unroll_item_at(Periodic& periodic, Halide::LoopLevel level, int vector, bool computes_vectors);

}  // namespace halokern::gen
