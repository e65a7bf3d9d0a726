#pragma once

#include "generators/core/tiles.h"

namespace halokern::gen::cuda {

// Gives the result.
Func schedule_tiles(Tiles tiles, int threads);

}  // namespace halokern::gen::cuda
