// Generated code needs no Halide runtime. Its few calls go to runtime/core/hooks.cpp instead, under
// our prefix, so a program's own Halide runtime and handlers are never touched.
#pragma once

#include <Halide.h>

#include <string>

namespace halokern::gen {

struct BoundFunction {
  Halide::Internal::Stmt body;
  std::string ptx, deflated_ptx;  // empty for CPU code
};

// `name` becomes the name of the CUDA entry point, which profilers show, and the directives follow
// it.
BoundFunction bind_runtime_calls(const Halide::Module& module, const Halide::Internal::Stmt& body,
                                 const std::string& name, const std::string& directives);

// The function `name`_load, which takes a call alone, and loads the kernel without launching it.
Halide::Internal::LoweredFunc loader_of(const std::string& deflated_ptx, const std::string& name);

}  // namespace halokern::gen
