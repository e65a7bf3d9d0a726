#pragma once

#include "bench/recipe.h"

namespace halokern::bench {

// For any of the operators on enlarged logits.
Recipe logits_recipe(const Case& c);

}  // namespace halokern::bench
