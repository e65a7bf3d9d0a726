// Writes a family's description as C++, for the wrapper, the tests, the tuner and the bindings.
#pragma once

#include <filesystem>

#include "compiler/json_file.h"

namespace halokern::gen {

// Into `folder`, under kernels/:
//   <family>.h            the kernels and their arguments, and any filters, epilogues and plans
//   <activation>.cpp      its functions in C++ and C; a file each, so that the linker can drop them
//   activation_list.inc   the rows of runtime/operators/activations/list.h
void emit_family(const Json& request, const std::filesystem::path& folder);

}  // namespace halokern::gen
