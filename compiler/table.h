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

// The knobs of each variant and their choices, as JSON for the tuner.
void emit_knobs(const std::vector<Variant>& variants, const std::filesystem::path& path);

}  // namespace halokern::gen
