#pragma once

#include "bench/kernels/recipe.h"

namespace halokern::bench {

// For grid_sample and warp_affine.
Recipe sampling_recipe(const Case& c);

}  // namespace halokern::bench
