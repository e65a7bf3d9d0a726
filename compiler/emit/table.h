// Writes the lists of a kernel's variants.
#pragma once

#include "compiler/variants.h"

namespace halokern::gen {

// Pieces of C++: the DType of a manifest's type, a variant's function, and its runtime Variant.
std::string dtype_source(std::string type);
std::string declaration_source(const Variant& variant);
std::string variant_source(const Variant& variant, const std::string& bind = "nullptr");

// The dispatch table, as C++.
void emit_table(const Json& request, const std::filesystem::path& path);

// A variant's knobs and their choices, for the tuner, and the list of those for a whole request.
Json knobs_of(const Variant& variant);
void emit_knobs(const Json& request, const std::filesystem::path& path);

}  // namespace halokern::gen
