#include "schedules/resample/schedules.h"

namespace halokern::gen {
namespace {

Kernel schedule_tables(const Spec& spec, Tables tables) {
  return on_cuda(spec) ? cuda::schedule_tables(tables) : cpu::schedule_tables(spec, tables);
}

Kernel with_ends(Kernel kernel) {
  kernel.has_ends = true;
  return kernel;
}

Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs) {
  return with_ends(
      (on_cuda(spec) ? cuda::schedule_periodic : cpu::schedule_periodic)(spec, direction, knobs));
}

}  // namespace

Kernel totals_kernel(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(spec, Tables::of_totals(spec));
}

// On a GPU a table is small, so latency is all that counts.
Kernel tables_kernel(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(spec, Tables::of_weights(spec, /*entry_by_entry=*/on_cuda(spec)));
}

Kernel expand_kernel(const Spec& spec, Knobs& knobs) {
  return with_ends((on_cuda(spec) ? cuda::schedule_expand : cpu::schedule_expand)(spec, knobs));
}

Kernel shrink_kernel(const Spec& spec, Knobs& knobs) {
  return with_ends((on_cuda(spec) ? cuda::schedule_shrink : cpu::schedule_shrink)(spec, knobs));
}

Kernel direct_kernel(const Spec& spec, Knobs& knobs) {
  return with_ends((on_cuda(spec) ? cuda::schedule_direct : cpu::schedule_direct)(spec, knobs));
}

Kernel nearest_kernel(const Spec& spec, Knobs& knobs) {
  return (on_cuda(spec) ? cuda::schedule_nearest : cpu::schedule_nearest)(spec, knobs);
}

Kernel gather_kernel(const Spec& spec, Knobs& knobs) {
  return (on_cuda(spec) ? cuda::schedule_gather : cpu::schedule_gather)(spec, knobs);
}

Kernel scatter_kernel(const Spec& spec, Knobs& knobs) {
  return (on_cuda(spec) ? cuda::schedule_scatter : cpu::schedule_scatter)(spec, knobs);
}

Kernel fill_kernel(const Spec& spec, Knobs& knobs) { return cuda::schedule_fill(spec, knobs); }

Kernel sliding_kernel(const Spec& spec, Knobs& knobs) {
  return with_ends(cuda::schedule_sliding(spec, knobs));
}

Kernel spread_kernel(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Spread, knobs);
}

Kernel collect_kernel(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Collect, knobs);
}

}  // namespace halokern::gen
