// Schedules for the map, masked map and map-reduce patterns.
#pragma once

#include "generators/pointwise/activation.h"
#include "schedules/loops.h"

namespace halokern::gen {

// Each of these makes a kernel of a formula, with the schedule for its device.
Generator map_of(Formula formula);
// The formula returns the bit for the mask.
Generator masked_map_of(std::function<Expr(Map&)> formula);
Generator sum_of(Formula formula);

namespace cpu {
Kernel schedule_map(Map& map, Knobs& knobs);
Kernel schedule_masked_map(Map& map, MaskedMap& masked, Knobs& knobs);
Kernel schedule_sum(Map& map, Knobs& knobs);
}  // namespace cpu

namespace cuda {
Kernel schedule_map(Map& map, Knobs& knobs);
Kernel schedule_masked_map(Map& map, MaskedMap& masked, Knobs& knobs);
Kernel schedule_sum(Map& map, Knobs& knobs);
}  // namespace cuda

}  // namespace halokern::gen
