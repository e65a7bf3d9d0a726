// The recipes of the resizes.
#pragma once

#include "bench/kernels/recipe.h"
#include "halokern/interpolate.h"

namespace halokern::bench {

InterpolateOptions interpolate_options_of(const Case& c, const char* default_mode);

Recipe interpolate_recipe(const Case& c);
Recipe onnx_resize_recipe(const Case& c);

}  // namespace halokern::bench
