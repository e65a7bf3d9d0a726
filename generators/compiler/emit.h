// Writes what the build compiles and links.
#pragma once

#include <filesystem>

#include "generators/compiler/variants.h"

namespace halokern::gen {

// Pieces of C++: the DType of a manifest's type, a variant's function, and its runtime Variant.
std::string dtype_source(std::string type);
std::string declaration_source(const Variant& variant);
std::string variant_source(const Variant& variant);

// One object file for all variants. A folder beside it gets their knobs, lowered statements and
// PTX.
void emit_object(const std::vector<Variant>& variants, const Halide::Target& target,
                 const std::filesystem::path& path);

// The dispatch table, as C++.
void emit_table(const std::vector<Variant>& variants, const std::string& kernel,
                const std::filesystem::path& path);

// The knobs of each variant and their choices, as JSON for the tuner.
void emit_knobs(const std::vector<Variant>& variants, const std::filesystem::path& path);

}  // namespace halokern::gen
