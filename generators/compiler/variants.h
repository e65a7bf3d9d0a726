// Expands the manifest and the tuning tables into the variants of one kernel.
#pragma once

#include "generators/spec.h"
#include "schedules/json_file.h"
#include "schedules/knobs.h"

namespace halokern::gen {

struct Variant {
  Spec spec;
  std::string target;  // as in the manifest
  std::string types;
  bool tuned = false;
  int compute_capability = 0;  // 0: any
  std::string shapes = "any";
  Knobs knobs;
  Kernel kernel;
  std::string symbol;  // the same for variants that share their code
};

// `configuration` is the file that the build writes: the manifest, the tables, and which targets
// and types to build. `target` narrows the result to one target, unless it is empty.
std::vector<Variant> variants_of(const Json& configuration, const std::string& kernel,
                                 const std::string& target);

Halide::Target halide_target(const Json& configuration, const std::string& target);

}  // namespace halokern::gen
