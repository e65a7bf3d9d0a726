// From a scheduled pipeline to an object file.
#pragma once

#include <filesystem>

#include "compiler/lowering/pass.h"

namespace halokern::gen {

// Writes `stem` with the extensions .o and .stmt, and for CUDA .ptx. The function is named as the
// stem is.
void lower(Halide::Pipeline pipeline, const std::vector<Halide::Argument>& arguments,
           std::vector<Pass> passes, const Halide::Target& target, const std::string& directives,
           const std::filesystem::path& stem);

}  // namespace halokern::gen
