// All that a variant's code depends on, and nothing else: no path, and no time.
#pragma once

#include "compiler/variants.h"

namespace halokern::gen {

std::string fingerprint(const Variant& variant, const Halide::Pipeline& pipeline,
                        const Halide::Target& target);

}  // namespace halokern::gen
