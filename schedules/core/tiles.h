// The form `tiled`: five loops with any strides, as Loops::fit_to_tiles orders them.
#pragma once

#include "generators/spec.h"

namespace halokern::gen::cuda {

// Stores `element`, which is a formula of `sources` at its own place, over their extents.
Func store_in_tiles(const Func& element, const std::vector<ImageParam>& sources, int threads);

}  // namespace halokern::gen::cuda
