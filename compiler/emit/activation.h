// Writes C++ from the description of an activation.
#pragma once

#include "generators/spec.h"

namespace halokern::gen {

// The definitions of what halokern/activations.h and halokern/halokern_c.h declare for it.
std::string functions_of(const Activation& activation);
// Its row in runtime/operators/activations/list.h.
std::string row_of(const Activation& activation);

}  // namespace halokern::gen
