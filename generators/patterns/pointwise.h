// Joins a formula to its pattern and to the target's schedule.
#pragma once

#include "generators/patterns/map.h"

namespace halokern::gen {

Generator map_of(Formula formula);
// The formula returns the bit to keep.
Generator masked_map_of(std::function<Expr(Map&)> formula);
Generator sum_of(Formula formula);

}  // namespace halokern::gen
