#pragma once

#include "bench/kernels/recipe.h"

namespace halokern::bench {

// For any of the three norms.
Recipe norm_recipe(const Case& c);

}  // namespace halokern::bench
