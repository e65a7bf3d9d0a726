// Schedules for the resample pattern.
#pragma once

#include "generators/resample/direct.h"
#include "generators/resample/nearest.h"
#include "generators/resample/periodic.h"
#include "generators/resample/sliding.h"
#include "generators/resample/staged.h"
#include "generators/resample/tables.h"
#include "schedules/knobs.h"
#include "schedules/passes/passes.h"

namespace halokern::gen {

namespace cpu {
Pass stream_result(const Spec& spec, const Func& result, bool only_copies = false);
Kernel schedule_tables(Tables& tables);
Kernel schedule_expand(const Spec& spec, Knobs& knobs);
Kernel schedule_shrink(const Spec& spec, Knobs& knobs);
Kernel schedule_direct(const Spec& spec, Knobs& knobs);
Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs);
Kernel schedule_nearest(const Spec& spec, Knobs& knobs);
}  // namespace cpu

namespace cuda {
Kernel schedule_tables(Tables& tables);
Kernel schedule_expand(const Spec& spec, Knobs& knobs);
Kernel schedule_shrink(const Spec& spec, Knobs& knobs);
Kernel schedule_direct(const Spec& spec, Knobs& knobs);
Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs);
Kernel schedule_nearest(const Spec& spec, Knobs& knobs);
Kernel schedule_sliding(const Spec& spec, Knobs& knobs);
}  // namespace cuda

}  // namespace halokern::gen
