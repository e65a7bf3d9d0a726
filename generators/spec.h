// What the compiler asks of a generator.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>
#include <vector>

#include "abi/form.h"
#include "generators/numerics/element.h"

namespace halokern::gen {

using detail::Epilogue;
using detail::Filter;
using detail::Form;
using detail::Layout;
using Halide::Expr;
using Halide::Func;
using Halide::ImageParam;
using Halide::RDom;
using Halide::RVar;
using Halide::Var;

// One cell of the manifest.
struct Spec {
  std::string kernel;
  Form form;
  std::vector<Element> types;  // one for each group of operands
  Halide::Target target;

  Halide::Type compute_type() const { return types.front().compute; }
  // Groups past the end of the list share its last type.
  const Element& type(size_t group) const { return types[std::min(group, types.size() - 1)]; }
};

}  // namespace halokern::gen
