// The kernels on banded logits, each with the schedule for the spec's device.
#pragma once

#include "schedules/resample/registers.h"

namespace halokern::gen {

Generator masks_kernel(bool packs);
Kernel winners_kernel(const Spec& spec, Knobs& knobs);
Kernel composition_kernel(const Spec& spec, Knobs& knobs);

}  // namespace halokern::gen
