// One item a thread, fully unrolled, with no shared memory and no barrier.
#include "schedules/loops.h"
#include "schedules/passes/passes.h"
#include "schedules/resample.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

// A taller block reads its halo less often, and takes more registers.
std::array<int, 4> choose_block(const Spec& spec, bool spreads, Knobs& knobs) {
  const PeriodicForm form(spec.form);
  const int widest = 16 / spec.type(0).bytes();
  const int least_rows = std::max(1, (spreads ? 4 : 8) / form.factor);
  const int depth = form.axes == 3 ? knobs.get("planes", 2, {1, 4}) : 1;
  if (form.layout == "channels") {
    return {knobs.get("lanes", widest, {4}), knobs.get("group_x", 2, {1, 4}),
            knobs.get("rows", 2, {1, 4}), depth};
  }
  // The taps beside a block must lie within one vector.
  const int least = form.factor * (form.filter == "cubic" && !spreads ? 2 : 1);
  const int usual = std::max(least, widest);
  // Stores that leave gaps in a sector run at half the rate, so only loads may be wider.
  const int lanes =
      form.layout == "pairs"
          ? knobs.fix("lanes", form.factor)
          : knobs.get("lanes", usual, {std::max(least, usual / 2), spreads ? usual : 2 * usual});
  return {1, lanes / form.factor, knobs.get("rows", std::max(2, least_rows), {1, 2, 4, 8}), depth};
}

Kernel schedule(const Spec& spec, Periodic::Direction direction, Knobs& knobs) {
  const bool spreads = direction == Periodic::Direction::Spread;
  const bool along_rows = PeriodicForm(spec.form).layout != "channels";
  Periodic p(spec, direction, choose_block(spec, spreads, knobs));

  RVar block("block"), thread("thread");
  Stage store = p.result.update();
  store.gpu_tile(p.store[4], block, thread, knobs.get("threads", 128, {64, 256}), kGuard)
      .never_partition_all();
  for (int d = 0; d < 4; ++d)
    d == (along_rows ? 1 : 0) ? store.vectorize(p.store[d]) : store.unroll(p.store[d]);

  // Each pass computes one row or slice at a time for the next.
  auto in_registers = [&](Func f, const LoopLevel& level, int vector) {
    f.compute_at(level).store_in(MemoryType::Stack).bound_extent(p.item, 1);
    for (int d = 0; d < 4; ++d) d == vector ? f.vectorize(p.at[d]) : f.unroll(p.at[d]);
  };
  LoopLevel level(p.result, thread);
  for (size_t axis = p.passes.size(); axis-- > 0;) {
    in_registers(p.passes[axis], level, -1);
    level = LoopLevel(p.passes[axis], axis < 2 ? p.at[axis + 2] : p.item);
  }
  for (const Func& load : p.loads) in_registers(load, level, !along_rows ? 0 : spreads ? -1 : 1);
  return {p.result,
          p.arguments,
          {resolve_register_indices(), divide_by_multiplying(), widen_accesses()}};
}

}  // namespace

Kernel schedule_spread(const Spec& spec, Knobs& knobs) {
  return schedule(spec, Periodic::Direction::Spread, knobs);
}

Kernel schedule_collect(const Spec& spec, Knobs& knobs) {
  return schedule(spec, Periodic::Direction::Collect, knobs);
}

}  // namespace halokern::gen::cuda
