// What the compiler asks of a generator, and what it gets back.
#pragma once

#include <Halide.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "generators/numerics/element.h"
#include "abi/form.h"
#include "compiler/lowering/pass.h"

namespace halokern::gen {

using detail::Epilogue;
using detail::Filter;
using detail::Form;
using detail::Layout;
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
  Form form;
  std::vector<Element> types;  // one for each group of operands
  Halide::Target target;

  Halide::Type compute_type() const { return types.front().compute; }
  // Groups past the end of the list share its last type.
  const Element& type(size_t group) const { return types[std::min(group, types.size() - 1)]; }
};

// A scheduled pipeline. It is called with the context, then `arguments`, then the outputs.
struct Kernel {
  Func output;
  std::vector<Halide::Argument> arguments;
  std::vector<Pass> passes;
  bool wide_offsets = false;  // 64-bit
  bool has_ends = false;      // and so takes the options of an epilogue
  // For an argument's name, the struct within the kernel's own that holds it, if any.
  std::map<std::string, std::string> groups = {};
  // The most that a CUDA thread may have, or 0. Left alone, ptxas spends them on invariants until
  // too few threads fit to hide their loads.
  int registers = 0;
  // Beyond the target's. The wrapper must find them in the CPU before it takes this form.
  std::vector<Halide::Target::Feature> features = {};
};

class Knobs;
using Generator = std::function<Kernel(const Spec&, Knobs&)>;

// What the public functions of an activation are written from, and its row in activation_list.h.
struct Activation {
  std::string name;
  std::vector<std::string> options;
  std::map<std::string, std::string> kernels;  // by the suffix of the function that launches it
  bool has_own_checks = false;                 // then its C++ functions are in runtime/operators/
};

// The one description of a family. The wrapper, the tests, the tuner and the bindings read what the
// compiler writes from it.
struct Family {
  std::map<std::string, Generator> kernels;  // by their names in the manifest
  std::vector<Activation> activations = {};
  std::vector<const Filter*> filters = {};
  std::vector<const Epilogue*> epilogues = {};
};

// Each family defines this once.
Family family();

}  // namespace halokern::gen
