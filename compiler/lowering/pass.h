#pragma once

#include <Halide.h>

#include <memory>
#include <string>
#include <typeinfo>

namespace halokern::gen {

// A lowering pass. The build keeps a compiled variant while its passes have the same descriptions,
// so one that takes parameters must spell them out.
struct Pass {
  template <class Mutator>
  Pass(std::shared_ptr<Mutator> mutator, const std::string& parameters = "")
      : mutator(std::move(mutator)), description(typeid(Mutator).name() + parameters) {}

  std::shared_ptr<Halide::Internal::IRMutator> mutator;
  std::string description;
};

}  // namespace halokern::gen
