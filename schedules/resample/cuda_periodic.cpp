// One item a thread, fully unrolled, with no shared memory and no barrier.
#include "schedules/resample/registers.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

// A taller block reads its halo less often, and takes more registers.
std::array<int, 4> choose_block(const Spec& spec, bool spreads, Knobs& knobs) {
  const Form& form = spec.form;
  const int widest = 16 / spec.type(0).bytes();
  const int least_rows = std::max(1, (spreads ? 4 : 8) / form.factor);
  const int radius = form.filter->radius;
  const bool sums_a_cube = !spreads && form.axes == 3 && form.factor > 2 && radius == 0;
  const bool is_steep_volume = form.axes == 3 && form.factor > 2 && form.runs_along_channels();
  const int depth =
      form.axes == 3
          ? knobs.get("planes", sums_a_cube || (spreads && is_steep_volume) ? 1 : 2, {1, 2, 4})
          : 1;
  if (form.runs_along_channels()) {
    // A large halo wants a large block, which leaves registers for only four channels.
    const bool is_large = radius > 1 || (radius > 0 && form.axes == 3 && spreads);
    const int width = (is_large ? form.factor == 2 && form.axes == 2 : spreads) ? 2 : 1;
    const int height = radius > 1 ? 4 : sums_a_cube || is_large ? 1 : 2;
    return {knobs.get("lanes", is_large ? 4 : widest, {4, widest}),
            knobs.get("group_x", width, {1, 2, 4}),
            form.axes == 1 ? knobs.fix("rows", 1) : knobs.get("rows", height, {1, 2, 4}), depth};
  }
  // The taps beside a block must lie within one vector.
  const int least = form.factor * (spreads ? 1 : std::max(1, form.filter->radius));
  const int usual = std::max(least, widest);
  // Stores that leave gaps in a sector run at half the rate, so only loads may be wider.
  const int lanes =
      form.layout == Layout::Pairs
          ? knobs.fix("lanes", form.factor)
          : knobs.get("lanes", usual, {std::max(least, usual / 2), spreads ? usual : 2 * usual});
  return {1, lanes / form.factor, knobs.get("rows", std::max(2, least_rows), {1, 2, 4, 8}), depth};
}

Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs) {
  const std::array block = choose_block(spec, direction == Periodic::Direction::Spread, knobs);
  Periodic p(spec, direction, {block, /*is_aligned=*/true, /*sweeps_channels=*/false});
  RVar group("block"), thread("thread");
  p.result.update()
      .gpu_tile(p.store[4], group, thread, knobs.get("threads", 128, {64, 256}), kGuard)
      .never_partition_all();
  const bool along_rows = !spec.form.runs_along_channels();
  unroll_item_at(p, {p.result, thread}, along_rows ? 1 : 0, /*computes_vectors=*/!along_rows);
  // Spare registers let a block start all its loads at once. The largest blocks would spill, and a
  // spread has few loads.
  const bool waits_for_loads = direction == Periodic::Direction::Collect &&
                               spec.form.filter->radius < 2 && spec.form.factor < 8;
  Kernel kernel{
      p.result, p.in, {resolve_register_indices(), divide_by_multiplying(), widen_accesses()}};
  kernel.registers = knobs.get("registers", waits_for_loads ? 168 : 0, {0, 128, 168});
  return kernel;
}

}  // namespace

Kernel resample_spread(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Spread, knobs);
}

Kernel resample_collect(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Collect, knobs);
}

}  // namespace halokern::gen::cuda
