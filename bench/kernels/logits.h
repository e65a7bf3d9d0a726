#pragma once

#include "bench/kernels/recipe.h"

namespace halokern::bench {

// For any of the operators on enlarged logits.
Recipe logits_recipe(const Case& c);

}  // namespace halokern::bench
