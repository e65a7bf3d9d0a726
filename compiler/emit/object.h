// Compiles the variants of a kernel for one target, and keeps each for as long as it is current.
#pragma once

#include "compiler/variants.h"

namespace halokern::gen {

// Joins them into one object file with `linker`. A folder beside it has each variant's own object,
// lowered statement and PTX, and their knobs.
void emit_object(const Json& request, const std::string& target, const std::filesystem::path& path,
                 const std::string& linker);

}  // namespace halokern::gen
