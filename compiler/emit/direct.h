// The stable C entry points of a pointwise kernel, for callers who want no C++ wrapper. They hide
// what belongs to the schedule, so that schedules stay free to change.
#pragma once

#include <filesystem>

#include "compiler/variants.h"

namespace halokern::gen {

// These take the untuned strided variants for the baseline CPU and for CUDA.
void emit_direct_header(const Json& request, const std::filesystem::path& path);
void emit_direct_source(const Json& request, const std::filesystem::path& path);

}  // namespace halokern::gen
