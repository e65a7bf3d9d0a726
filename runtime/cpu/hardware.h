#pragma once

#include "runtime/core/kernel.h"

namespace halokern::detail::cpu {

// The best instruction set that this processor runs, and that HALOKERN_CPU_TARGET allows.
Target best_target();
// Whether it may also run the forms for AVX-512 VNNI.
bool has_vnni();
// Whether its own prefetcher keeps ahead of a straight walk, which ours would then only slow down.
bool prefetches_walks();

// The cores that the calling thread may run on, within the control group's quota.
int allowed_cores();

}  // namespace halokern::detail::cpu
