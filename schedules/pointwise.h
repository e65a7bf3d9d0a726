// Schedules for the map, masked map and map-reduce patterns.
#pragma once

#include "generators/patterns/mask.h"
#include "schedules/knobs.h"

namespace halokern::gen {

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
