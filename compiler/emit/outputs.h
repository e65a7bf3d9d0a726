// The files that a kernel compiler writes for a request.
#pragma once

#include <filesystem>

#include "compiler/variants.h"

namespace halokern::gen {

// The variants of a kernel for one target, joined by `linker`. A folder beside the object has each
// variant's own object, lowered statement and PTX, for as long as they are current, and the knobs.
void emit_object(const Json& request, const std::string& target, const std::filesystem::path& path,
                 const std::string& linker);
// C++ that embeds each variant's PTX, assembled for the request's architectures, which spares a
// first call the driver's compiler. The kernel's CUDA object must lie beside `path` already.
void emit_machine_code(const Json& request, const std::filesystem::path& path,
                       const std::string& assembler);

// The header of a family: its kernels and their arguments, and any filters, epilogues and plans.
void emit_family(const Json& request, const std::filesystem::path& path);
// A kernel's dispatch table, as C++.
void emit_table(const Json& request, const std::filesystem::path& path);
// Its variants' knobs and their choices, for the tuner.
void emit_knobs(const Json& request, const std::filesystem::path& path);

// The C entry points of a pointwise kernel, for callers who want no wrapper. They take its untuned
// strided variants, and hide what belongs to the schedule, so that schedules stay free to change.
void emit_direct_header(const Json& request, const std::filesystem::path& path);
void emit_direct_source(const Json& request, const std::filesystem::path& path);

// Parts of those: the DType of a manifest's type, a variant's function, its row, and its knobs.
std::string dtype_source(std::string type);
std::string declaration_source(const Variant& variant);
std::string variant_source(const Variant& variant, const std::string& bind = "nullptr");
Json knobs_of(const Variant& variant);

}  // namespace halokern::gen
