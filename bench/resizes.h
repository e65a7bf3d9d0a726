// The recipes of the resizes.
#pragma once

#include "bench/recipe.h"

namespace halokern::bench {

Recipe interpolate_recipe(const Case& c);
Recipe onnx_resize_recipe(const Case& c);

}  // namespace halokern::bench
