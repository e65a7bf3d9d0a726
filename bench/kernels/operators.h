// How each operator is called and checked.
#pragma once

#include "bench/kernels/recipe.h"
#include "halokern/losses.h"

namespace halokern::bench {

// The case must have its type and direction.
Recipe recipe_for(const Case& c);
// Throws unless the operator and its arguments are known.
void check_arguments(const Case& c);

Reduction reduction_of(const Case& c);

}  // namespace halokern::bench
