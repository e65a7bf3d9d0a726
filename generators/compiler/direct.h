// The stable C entry points of a pointwise kernel, for callers who want no C++ wrapper. They hide
// what belongs to the schedule, so that schedules stay free to change.
#pragma once

#include <filesystem>

#include "generators/compiler/variants.h"

namespace halokern::gen {

// Of `variants`, these take the untuned "strided" ones for the baseline CPU and for CUDA.
void emit_direct_header(const std::vector<Variant>& variants, const std::string& kernel,
                        const std::filesystem::path& path);
void emit_direct_source(const std::vector<Variant>& variants, const std::string& kernel,
                        const std::filesystem::path& path);

}  // namespace halokern::gen
