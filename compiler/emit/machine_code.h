// Assembles a kernel's PTX ahead of time, which spares a first call the driver's compiler.
#pragma once

#include "compiler/variants.h"

namespace halokern::gen {

// Writes C++ that embeds each variant's code for the request's architectures. The kernel's CUDA
// object must lie beside `path` already.
void emit_machine_code(const Json& request, const std::filesystem::path& path,
                       const std::string& assembler);

}  // namespace halokern::gen
