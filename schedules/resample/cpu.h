#pragma once

#include "schedules/resample/registers.h"

namespace halokern::gen::cpu {

// Weighing narrow elements takes longer than moving them, and streaming would only add to it.
inline Outputs worth_streaming(const Spec& spec, const Func& result, bool only_copies = false) {
  const bool is_worth = only_copies || spec.type(1).bytes() >= 4;
  return is_worth && spec.target.has_feature(Halide::Target::AVX) ? result.output_buffers()
                                                                  : Outputs();
}

}  // namespace halokern::gen::cpu
