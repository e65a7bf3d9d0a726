// Schedules for the resample pattern.
#pragma once

#include "generators/resample/fill.h"
#include "generators/resample/nearest.h"
#include "generators/resample/tables.h"
#include "schedules/knobs.h"
#include "compiler/lowering/passes.h"
#include "schedules/resample/registers.h"
#include "schedules/target.h"
#include "generators/resample/sliding.h"
#include "generators/resample/staged.h"

namespace halokern::gen {

// Each kernel, with the schedule for the spec's device.
Kernel totals_kernel(const Spec& spec, Knobs& knobs);
Kernel tables_kernel(const Spec& spec, Knobs& knobs);
Kernel expand_kernel(const Spec& spec, Knobs& knobs);
Kernel shrink_kernel(const Spec& spec, Knobs& knobs);
Kernel direct_kernel(const Spec& spec, Knobs& knobs);
Kernel nearest_kernel(const Spec& spec, Knobs& knobs);
Kernel gather_kernel(const Spec& spec, Knobs& knobs);
Kernel scatter_kernel(const Spec& spec, Knobs& knobs);
Kernel fill_kernel(const Spec& spec, Knobs& knobs);
Kernel sliding_kernel(const Spec& spec, Knobs& knobs);
Kernel spread_kernel(const Spec& spec, Knobs& knobs);
Kernel collect_kernel(const Spec& spec, Knobs& knobs);

namespace cpu {
Pass stream_result(const Spec& spec, const Func& result, bool only_copies = false);
Kernel schedule_tables(const Spec& spec, Tables& tables);
Kernel schedule_expand(const Spec& spec, Knobs& knobs);
Kernel schedule_shrink(const Spec& spec, Knobs& knobs);
Kernel schedule_direct(const Spec& spec, Knobs& knobs);
Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs);
Kernel schedule_nearest(const Spec& spec, Knobs& knobs);
Kernel schedule_gather(const Spec& spec, Knobs& knobs);
Kernel schedule_scatter(const Spec& spec, Knobs& knobs);
}  // namespace cpu

namespace cuda {
Kernel schedule_tables(Tables& tables);
Kernel schedule_expand(const Spec& spec, Knobs& knobs);
Kernel schedule_shrink(const Spec& spec, Knobs& knobs);
Kernel schedule_direct(const Spec& spec, Knobs& knobs);
Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs);
Kernel schedule_nearest(const Spec& spec, Knobs& knobs);
Kernel schedule_gather(const Spec& spec, Knobs& knobs);
Kernel schedule_scatter(const Spec& spec, Knobs& knobs);
Kernel schedule_fill(const Spec& spec, Knobs& knobs);
Kernel schedule_sliding(const Spec& spec, Knobs& knobs);
}  // namespace cuda

}  // namespace halokern::gen
