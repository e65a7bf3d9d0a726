// Launches one pass along an axis.
#pragma once

#include "runtime/planning/resample/passes.h"

namespace halokern::detail {

// Null if it is not built.
const Variant* variant_of(const Call& call, const Pass& pass);
// The views are those of its ends. Its table, if it has one, is filled.
void run_pass(Call& call, const Pass& pass, const Buffer& table,
              const std::array<ConstTensorView, 2>& views);

}  // namespace halokern::detail
