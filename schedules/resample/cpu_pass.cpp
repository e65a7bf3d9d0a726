// The passes along one axis. A call runs on one thread, and the wrapper hands out the tiles.
#include "generators/resample/pass.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

// Lines that lie apart are taken a few at a time, each along its whole length.
constexpr int kLinesTogether = 4;
// With fewer lines than that, the vectors run along the outputs.
constexpr int kOutputsTogether = 8;

Expr lines_of(const AxisPass& p) { return p.result.output_buffer().dim(0).extent(); }

Expr has_contiguous_lines(const AxisPass& p, int least) {
  return p.source.dim(0).stride() == 1 && p.result.output_buffer().dim(0).stride() == 1 &&
         lines_of(p) >= least;
}

Kernel finish(const AxisPass& p, const std::vector<Pass>& passes = {}) {
  return {p.result, p.in, passes, /*wide_offsets=*/true};
}

}  // namespace

Kernel resample_gather(const Spec& spec, Knobs& knobs) {
  const int lanes = knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  // To widen each tap to float64 would take longer than to load it.
  const bool sums_runs = spec.form.filter == nullptr && spec.compute_type() == Float(32);
  AxisPass p = AxisPass::gather(spec, sums_runs ? 16 : 1, sums_runs);
  Var vector("vector"), member("member"), group("group");
  if (lanes == 1) {
    // A float64 sum has its error beside it, so fewer fill the registers.
    for (const int width : {spec.compute_type() == Float(64) ? 16 : 32, 8}) {
      p.result.specialize(has_contiguous_lines(p, width))
          .split(p.line, vector, member, width, kShiftInwards)
          .vectorize(member)
          .never_partition_all();
    }
    p.result.specialize(lines_of(p) >= kLinesTogether)
        .split(p.line, group, p.line, kLinesTogether, kShiftInwards)
        .split(p.line, vector, member, kLinesTogether)
        .reorder(member, vector, p.o, group)
        .vectorize(member)
        .never_partition_all();
    const Internal::Dimension outputs = p.result.output_buffer().dim(1);
    Stage signal = p.result.specialize(outputs.extent() >= kOutputsTogether);
    signal.split(p.o, p.o, member, kOutputsTogether, kShiftInwards)
        .rename(p.line, vector)
        .reorder(member, vector)
        .vectorize(member)
        .never_partition_all();
    if (p.is_transposed.defined())
      signal.specialize(!p.is_transposed && outputs.stride() == 1 && p.source.dim(1).stride() == 1);
  }
  p.result.split(p.line, vector, member, 1).never_partition_all();
  if (lanes > 1) p.result.specialize(p.source.dim(1).stride() == 1);

  const Var across = lanes == 1 ? p.line : p.lane;
  p.sums.compute_at(p.result, vector).store_in(MemoryType::Stack).vectorize(across).vectorize(p.o);
  p.sums.update()
      .reorder(p.lane, p.line, p.o, p.tap.x, p.tap.y)
      .vectorize(across)
      .vectorize(p.o)
      .never_partition_all();
  if (sums_runs) {
    p.run_sums.compute_at(p.sums, p.tap.y)
        .store_in(MemoryType::Stack)
        .vectorize(across)
        .vectorize(p.o);
    p.run_sums.update()
        .reorder(p.lane, p.line, p.o, p.within_run)
        .vectorize(across)
        .vectorize(p.o)
        .never_partition_all();
  }
  if (lanes > 1) keep_in_registers(p.folded, {p.result, vector}, {{p.lane, 0}});
  if (p.window.defined()) p.window.compute_at(p.result, p.o).store_in(MemoryType::Stack);
  // A page holds few taps of a long window, so it asks for the next window. If that is too far to
  // stay in cache, it asks for the lines beside its own.
  Expr step = p.source.dim(1).stride(),
       window = cast<int64_t>(step) * p.span * spec.type(0).bytes();
  Expr is_tall = p.span >= 16 && step >= 1024 / spec.type(0).bytes();
  Expr ahead =
      select(!is_tall, kPageBytes, window <= kFurthestPrefetchBytes, cast<int>(window), 256);
  return finish(p, {prefetch_past_each_load(p.source, ahead)});
}

Kernel resample_scatter(const Spec& spec, Knobs& knobs) {
  const int lanes = knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  const bool has_own_weights = spec.form.filter != nullptr && !AxisPass::is_area(spec.form);
  AxisPass p = AxisPass::scatter(spec, /*run=*/has_own_weights ? 2 : 1);
  Stage store = p.result.update();
  store.allow_race_conditions().never_partition_all();
  if (has_own_weights) {
    // There are few lines, which share the weights of a tile of outputs.
    constexpr int kTile = 64;
    RVar tile("tile"), output("output");
    store.split(p.tap.w, tile, output, kTile, kGuard)
        .reorder(p.tap.x, p.tap.y, p.tap.z, output, p.line, tile)
        .unroll(p.tap.x);
    p.window.compute_at(p.result, tile)
        .store_in(MemoryType::Stack)
        .bound_extent(p.o, kTile)
        .vectorize(p.o, kOutputsTogether);
    return finish(p);
  }
  if (lanes > 1) {
    store.reorder(p.tap.x, p.tap.y, p.tap.z, p.line, p.tap.w).vectorize(p.tap.y);
    store.specialize(p.result.output_buffer().dim(1).stride() == 1);
  } else {
    Var group("group");
    store.reorder(p.line, p.tap.x, p.tap.y, p.tap.z, p.tap.w);
    store.specialize(has_contiguous_lines(p, 8)).vectorize(p.line, 8, kGuard);
    store.split(p.line, group, p.line, kLinesTogether, kGuard)
        .reorder(p.line, p.tap.x, p.tap.y, p.tap.z, p.tap.w, group)
        .unroll(p.line)
        .never_partition_all();
  }
  if (p.window.defined()) p.window.compute_at(p.result, p.tap.w).store_in(MemoryType::Stack);
  return finish(p);
}

}  // namespace halokern::gen::cpu
