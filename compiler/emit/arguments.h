// Gives the wrapper a kernel's arguments by name. It fills a struct, and a generated function puts
// the struct's fields in the order that the code takes them.
//
// A resampling's struct is generated from its arguments. The pointwise kernels share the one in
// runtime/planning/pointwise/arguments.h, and each takes the fields that it names.
#pragma once

#include "compiler/variants.h"

namespace halokern::gen {

// Kernels whose build names their "arguments" share that struct. Any other has its own.
std::string arguments_type(const Json& request);
bool is_pointwise(const Json& request);
std::string c_name_of(const Halide::Type& type);

// The definitions of a resampling's groups of arguments, and then of its struct.
std::vector<std::string> struct_sources(const Json& request);
// The parameters and the body of a Variant::bind.
std::string binder_source(const Json& request, const Variant& variant);

}  // namespace halokern::gen
