// What the compiler asks of a generator, and what it gets back.
#pragma once

#include <Halide.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "generators/numerics/element.h"

namespace halokern::gen {

using Halide::Expr;
using Halide::Func;
using Halide::ImageParam;
using Halide::Param;
using Halide::RDom;
using Halide::RVar;
using Halide::Var;

// One cell of the manifest.
struct Spec {
  std::string kernel;
  std::string form;            // the layouts that the code may assume
  std::vector<Element> types;  // one for each group of operands
  Halide::Target target;
  std::vector<std::string> options = {};  // the names of an activation's scalars

  bool on_cuda() const { return target.has_feature(Halide::Target::CUDA); }
  Halide::Type compute_type() const { return types.front().compute; }
  // Groups past the end of the list share its last type.
  const Element& type(size_t group) const { return types[std::min(group, types.size() - 1)]; }
};

// A scheduled pipeline. It is called with the context, then `arguments`, then the outputs.
struct Kernel {
  Func output;
  std::vector<Halide::Argument> arguments;
  std::vector<std::shared_ptr<Halide::Internal::IRMutator>> passes;
  bool wide_offsets = false;  // 64-bit
};

class Knobs;
using Generator = std::function<Kernel(const Spec&, Knobs&)>;

// The generators of one family, by their names in the manifest. Each family defines this once.
std::map<std::string, Generator> generators();

}  // namespace halokern::gen
