// The norms' patterns, each with the schedule for the spec's device.
#pragma once

#include "generators/norms/formulas.h"
#include "generators/norms/statistics.h"
#include "schedules/loops.h"

namespace halokern::gen {

struct PassFormula {
  std::function<NormFormula(const Walk&, const Signature&, const Spec&)> define;
  bool is_gradient = false;
};
using GroupFormula = void (*)(PerGroup&, const Spec&);

namespace cpu {
Kernel column_sums(const PassFormula& formula, const Spec& spec, Knobs& knobs);
Kernel column_map(const PassFormula& formula, const Spec& spec, Knobs& knobs);
Kernel per_group(GroupFormula formula, const Spec& spec, Knobs& knobs);
}  // namespace cpu

namespace cuda {
Kernel column_sums(const PassFormula& formula, const Spec& spec, Knobs& knobs);
Kernel column_map(const PassFormula& formula, const Spec& spec, Knobs& knobs);
Kernel per_group(GroupFormula formula, const Spec& spec, Knobs& knobs);
}  // namespace cuda

inline PassFormula pass_of(decltype(normalised) formula, Residual residual) {
  auto define = [=](const Walk& walk, const Signature& in, const Spec& spec) {
    return formula(walk, in, spec, residual);
  };
  return {define, formula != normalised};
}

inline Generator column_sums_of(const PassFormula& formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    return (on_cuda(spec) ? cuda::column_sums : cpu::column_sums)(formula, spec, knobs);
  };
}

inline Generator column_map_of(const PassFormula& formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    return (on_cuda(spec) ? cuda::column_map : cpu::column_map)(formula, spec, knobs);
  };
}

inline Generator per_group_of(GroupFormula formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    return (on_cuda(spec) ? cuda::per_group : cpu::per_group)(formula, spec, knobs);
  };
}

}  // namespace halokern::gen
