// What a schedule gives the compiler.
#pragma once

#include "compiler/lowering/passes.h"
#include "generators/signature.h"
#include "schedules/knobs.h"

namespace halokern::gen {

// A scheduled pipeline. It is called with the context, then its arguments, then the outputs.
struct Kernel {
  Func output;
  Signature in;
  std::vector<Pass> passes;
  bool wide_offsets = false;  // 64-bit
  // The most that a CUDA thread may have, or 0. Left alone, ptxas may spend them on invariants
  // until too few threads fit, or save them by putting each load off until its use.
  int registers = 0;
  // Keeps ptxas from unrolling loops, which costs more than it saves if they are short.
  bool stays_rolled = false;
  // Beyond the target's. The wrapper must find them in the CPU before it takes this form.
  std::vector<Halide::Target::Feature> features = {};

  // Those two, as PTX says them.
  std::string directives() const {
    return (registers > 0 ? ".maxnreg " + std::to_string(registers) + "\n" : "") +
           (stays_rolled ? ".pragma \"nounroll\";\n" : "");
  }
};

using Generator = std::function<Kernel(const Spec&, Knobs&)>;

inline bool on_cuda(const Spec& spec) { return spec.target.has_feature(Halide::Target::CUDA); }

inline Generator by_device(const Generator& cpu, const Generator& cuda) {
  return [=](const Spec& spec, Knobs& knobs) { return (on_cuda(spec) ? cuda : cpu)(spec, knobs); };
}

struct Family {
  std::map<std::string, Generator> kernels;
  std::vector<const Filter*> filters = {};
  std::vector<const Epilogue*> epilogues = {};
  std::string epilogue_table = "kEpilogues";  // its name in the wrapper
};

// The build writes this for each family, from its description in operators/.
Family family();

}  // namespace halokern::gen
