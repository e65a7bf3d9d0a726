// The recipes of the activations. With the argument "mask", they are of the forms that keep one.
#pragma once

#include "bench/kernels/recipe.h"

namespace halokern::bench {

// For any activation of the manifest.
Recipe activation_recipe(const Case& c);
Recipe rrelu_recipe(const Case& c);

}  // namespace halokern::bench
