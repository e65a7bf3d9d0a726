// Compiles candidates with the build's own kernel compilers.
#pragma once

#include "bench/tune/bundle.h"

namespace halokern::tune {

// Fills in each slot's knobs and candidates, and writes the bundle. What an earlier run compiled is
// kept. All slots get their likeliest candidates first, so a deadline starves none.
void compile_candidates(Bundle& bundle, size_t most_per_slot, double deadline);

// Gives the table today's names, and throws what a build with it would.
gen::TuningTable checked(const gen::TuningTable& table);

}  // namespace halokern::tune
