#pragma once

#include "bench/kernels/recipe.h"

namespace halokern::bench {

// Of prepare_pictures and prepare_patches. The case's shape and type are those of the result.
Recipe pictures_recipe(const Case& c);

}  // namespace halokern::bench
