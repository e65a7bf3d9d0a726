// The schedules of generators/core/repack.h.
#pragma once

#include "generators/spec.h"
#include "schedules/knobs.h"

namespace halokern::gen {

Kernel repack_kernel(const Spec& spec, Knobs& knobs);

}  // namespace halokern::gen
