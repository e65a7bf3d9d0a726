// The patterns on enlarged logits, each with the schedule for the spec's device.
#pragma once

#include "generators/logits/formulas.h"
#include "schedules/logits/masks.h"

namespace halokern::gen {

template <class Pattern>
using LogitFormula = void (*)(Pattern&, const Spec&);

// Whether the classes of a pixel have operands in common, and so gain by being taken together.
enum class Classes { Apart, Together };

Generator kernel_of(LogitFormula<LogitMap> formula);
Generator kernel_of(LogitFormula<Sweep> formula);
Generator kernel_of(LogitFormula<PlaneSums> formula, Classes classes);
Generator kernel_of(LogitFormula<LogitGradient> formula, Classes classes);

Kernel gaps_kernel(const Spec& spec, Knobs& knobs);
Kernel bad_labels_kernel(const Spec& spec, Knobs& knobs);

}  // namespace halokern::gen
