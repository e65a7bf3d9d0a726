#pragma once

#include "generators/spec.h"

namespace halokern::gen {

inline bool on_cuda(const Spec& spec) { return spec.target.has_feature(Halide::Target::CUDA); }

}  // namespace halokern::gen
