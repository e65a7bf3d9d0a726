// An item is the same on both devices: a block of logits that is whole vectors wide on the CPU, and
// one column wide on CUDA. The general form, "strided", takes one logit at a time.
#include "schedules/logits.h"

#include "generators/logits/sums.h"
#include "schedules/loops.h"
#include "schedules/passes/passes.h"
#include "schedules/registers.h"
#include "schedules/target.h"

namespace halokern::gen {

using namespace Halide;

namespace {

bool is_general(const Spec& spec) { return spec.form.layout == Layout::Strided; }

// A formula is one long chain of instructions, so a CPU needs several vectors of it at once. A
// sweep has them in its rows.
int lanes_of(const Spec& spec, Knobs& knobs, bool of_sweep) {
  if (on_cuda(spec) || is_general(spec)) return 1;
  const int vector = spec.target.natural_vector_size(spec.compute_type());
  return knobs.get("lanes", of_sweep ? vector : 2 * vector, {vector, 2 * vector, 4 * vector});
}

int classes_of(const Spec& spec, Knobs& knobs, Classes classes) {
  return is_general(spec) || classes == Classes::Apart ? 1 : knobs.get("planes", 4, {1, 2, 8});
}

int rows_of(const Spec& spec, Knobs& knobs, bool of_gradient) {
  if (is_general(spec)) return 1;
  return of_gradient ? knobs.get("rows", on_cuda(spec) ? 4 : 8, {2, 4, 8})
                     : knobs.get("group", 4, {2, 8});
}

template <class Pattern>
Pattern define(const Spec& spec, Knobs& knobs, Formula<Pattern> formula, Classes classes) {
  Pattern pattern(spec, on_cuda(spec) ? Gather::Sum::Selecting : Gather::Sum::Branching,
                  {lanes_of(spec, knobs, std::is_same_v<Pattern, Sweep>),
                   rows_of(spec, knobs, std::is_same_v<Pattern, LogitGradient>),
                   classes_of(spec, knobs, classes)});
  formula(pattern, spec);
  return pattern;
}

// A single column has two weights, which serve all its rows and classes.
void keep_weights_at(const Logits& logits, const LoopLevel& level, const Var& column) {
  const Func& weights = logits.horizontal.weights;
  if (logits.horizontal.group == 1)
    keep_in_registers(weights, level, {{column, 1}, {weights.args().back(), 2}});
}

// The loop over a vector's taps is short, so a picture gets one with no branch for a second slice.
void enlarge_rows_at(Logits& logits, const LoopLevel& level, const RegisterBlock& block) {
  accumulate_at(logits.horizontal, level, block);
  if (logits.horizontal.group > 1) logits.horizontal.sum.update().specialize(logits.is_flat());
}

void enlarge_at(Enlarged& e, const LoopLevel& level) {
  const std::pair lanes(e.x, e.block.lanes), rows(e.y, e.block.rows), classes(e.c, e.block.classes);
  accumulate_at(e.vertical, level, {lanes, rows, classes});
  enlarge_rows_at(e.logits, {e.vertical.sum, e.vertical.tap.x}, {lanes, classes});
}

Kernel finish(const Spec& spec, const Func& result, const Signature& in) {
  std::vector<Pass> passes = {divide_by_multiplying()};
  if (on_cuda(spec)) {
    passes.insert(passes.begin(), resolve_register_indices());
  } else if (!is_general(spec)) {
    std::vector<std::string> tensors;
    for (const OutputImageParam& output : result.output_buffers()) tensors.push_back(output.name());
    for (const Argument& argument : in.arguments()) {
      if (argument.dimensions >= 4) tensors.push_back(argument.name);
    }
    passes.insert(passes.begin(), branch_on_strides(tensors));
  }
  return {result,     in.arguments(), passes, /*wide_offsets=*/is_general(spec), /*has_ends=*/false,
          in.groups()};
}

// Shares out the `outer` loops, and those of `inner` too on CUDA. Gives the loop over items.
LoopLevel share_out(const Spec& spec, Knobs& knobs, Func f, const Var& inner,
                    std::vector<Var> outer, const Expr& rows_per_task) {
  Var task("task"), item("item");
  if (on_cuda(spec)) {
    outer.insert(outer.begin(), inner);
    f.gpu_tile(fuse_exactly(f, outer), task, item, knobs.get("threads", 128, {64, 256}), kGuard);
  } else {
    knobs.offer("task_size", 65536, {16384, 262144});
    f.split(fuse_exactly(f, outer), task, item, rows_per_task, kGuard).parallel(task);
  }
  f.never_partition_all();
  return {f, on_cuda(spec) ? item : inner};
}

// For a result that has the enlarged x and y.
LoopLevel tile_pixels(const Spec& spec, Knobs& knobs, Enlarged& e) {
  Var lane("lane"), row("row");
  const std::vector<Var> vars = e.result.args();
  e.result.tile(e.x, e.y, lane, row, e.block.lanes, e.block.rows, kGuard).vectorize(lane);
  if (on_cuda(spec)) e.result.unroll(row);
  const LoopLevel item =
      share_out(spec, knobs, e.result, e.x, {vars.begin() + 1, vars.end()}, e.rows_per_task);
  keep_weights_at(e.logits, item, e.x);
  return item;
}

// The columns of a run are summed into shared memory or cache, and then across. Gives the loop over
// the columns.
LoopLevel stage_columns(const Spec& spec, Knobs& knobs, LogitGradient& g) {
  constexpr int kSharedFloats = 12 * 1024;  // that any card gives a block
  const auto [lanes, rows, classes] = g.block;
  Var place("place"), row("row"), klass("klass"), item("item"), lane("lane");
  knobs.fix("tile_width", on_cuda(spec) ? kSharedFloats / classes / (rows + 2) : 1024);
  knobs.offer("group_x", on_cuda(spec) ? 64 : 256, {16, 32, 64, 128, 256});
  g.result.tile(g.x, g.y, place, row, g.run, rows, kGuard)
      .split(g.c, g.c, klass, classes, kGuard)
      .reorder(row, place, klass, g.x, g.y, g.z, g.c)
      .unroll(row);
  g.sums.bound_extent(g.column, g.span).bound_extent(g.c, classes).bound(g.row, 0, rows + 2);
  for (const Var& var : {g.r, g.band, g.z, g.n}) g.sums.bound_extent(var, 1);
  Stage zeros = g.sums, gaps = g.sums.update();
  if (on_cuda(spec)) {
    const Var block = fuse_exactly(g.result, {g.x, g.y, g.z, g.c, g.n});
    g.result.fuse(place, klass, place)
        .split(place, place, item, g.threads, kGuard)
        .reorder(place, item)
        .gpu_threads(item)
        .gpu_blocks(block)
        .never_partition_all();
    g.sums.compute_at(g.result, block).store_in(MemoryType::GPUShared);
    for (Stage stage : {zeros, gaps})
      stage.split(g.column, g.column, item, g.threads, kGuard).gpu_threads(item);
    zeros.reorder(g.c, g.row, g.column, item).unroll(g.row);
    gaps.reorder(g.c, g.gap.x, g.gap.y, g.column, item);
  } else {
    g.result.reorder(klass, place);
    g.sums.compute_at(share_out(spec, knobs, g.result, g.x, {g.y, g.z, g.c, g.n}, g.rows_per_task))
        .align_storage(g.column, lanes);
    for (Stage stage : {zeros, gaps})
      stage.split(g.column, g.column, lane, lanes, TailStrategy::RoundUp).vectorize(lane);
    gaps.reorder(lane, g.c, g.gap.x, g.gap.y, g.column);
  }
  for (Stage stage : {zeros, gaps}) stage.unroll(g.c).never_partition_all();
  gaps.unroll(g.gap.x);
  accumulate_at(g.across, {g.result, on_cuda(spec) ? place : klass}, {{g.x, 1}, {g.y, rows}});
  return {g.sums, g.column};
}

LoopLevel recompute_columns(const Spec& spec, Knobs& knobs, LogitGradient& g) {
  const LoopLevel item =
      share_out(spec, knobs, g.result, g.x, {g.y, g.z, g.c, g.n}, g.rows_per_task);
  accumulate_at(g.across, item, {{g.x, 1}});
  const LoopLevel column(g.across.sum, g.across.tap.x);
  keep_in_registers(g.sums, column, {});
  g.sums.update().never_partition_all();
  return column;
}

}  // namespace

Generator kernel_of(Formula<LogitMap> formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    LogitMap map = define(spec, knobs, formula, Classes::Apart);
    enlarge_at(map, tile_pixels(spec, knobs, map));
    return finish(spec, map.result, map.in);
  };
}

Generator kernel_of(Formula<Sweep> formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    Sweep s = define(spec, knobs, formula, Classes::Together);
    const LoopLevel item = tile_pixels(spec, knobs, s);
    for (const Func& f : {s.kept, s.state}) {
      if (f.defined()) keep_in_registers(f, item, {{s.x, s.block.lanes}, {s.y, s.block.rows}});
    }
    RVar classes("classes"), klass("klass");
    s.state.update()
        .split(s.k, classes, klass, s.block.classes, kGuard)
        .reorder(s.x, s.y, klass, classes)
        .vectorize(s.x)
        .unroll(s.y)
        .unroll(klass)
        .never_partition_all();
    enlarge_at(s, {s.state, classes});
    return finish(spec, s.result, s.in);
  };
}

Generator kernel_of(Formula<PlaneSums> formula, Classes classes) {
  return [=](const Spec& spec, Knobs& knobs) {
    PlaneSums p = define(spec, knobs, formula, classes);
    knobs.offer("steps", on_cuda(spec) ? 8 : 256, {4, 8, 16, 64, 256});
    Var klass("klass");
    p.result.bound(p.lane, 0, p.block.lanes)
        .split(p.c, p.c, klass, p.block.classes, kGuard)
        .reorder(p.lane, klass, p.slot, p.c)
        .vectorize(p.lane)
        .unroll(klass);
    const LoopLevel item = share_out(spec, knobs, p.result, p.slot, {p.c, p.n}, p.rows_per_task);
    keep_in_registers(p.sums, item, {{p.lane, p.block.lanes}, {p.c, p.block.classes}});
    Stage step = p.sums.update();
    step.reorder(p.lane, p.c, p.step.x, p.step.y).vectorize(p.lane).unroll(p.c);
    if (on_cuda(spec)) step.unroll(p.step.x);
    step.never_partition_all();
    keep_weights_at(p.logits, {p.sums, p.step.y}, p.x);
    enlarge_at(p, {p.sums, p.step.y});
    return finish(spec, p.result, p.in);
  };
}

Generator kernel_of(Formula<LogitGradient> formula, Classes classes) {
  return [=](const Spec& spec, Knobs& knobs) {
    LogitGradient g = define(spec, knobs, formula, classes);
    const std::pair lanes(g.column, g.block.lanes), planes(g.c, g.block.classes),
        sides(g.side, g.block.rows == 1 ? 1 : 2);
    keep_weights_at(
        g.logits, (is_general(spec) ? recompute_columns : stage_columns)(spec, knobs, g), g.column);
    accumulate_at(g.through, {g.sums, g.gap.y}, {lanes, sides, planes});

    const LoopLevel slice(g.through.sum, g.through.tap.x), row(g.shares, g.down.tap.x);
    enlarge_rows_at(g.logits, slice, {lanes, {g.side, 2}, planes});
    keep_in_registers(g.shares, slice, {lanes, sides, planes});
    g.shares.update()
        .reorder(g.column, g.side, g.c, g.down.tap.x, g.down.tap.y)
        .vectorize(g.column)
        .unroll(g.side)
        .unroll(g.c)
        .never_partition_all();
    keep_in_registers(g.slopes, row, {lanes, planes});
    for (const Func& kept : g.kept) keep_in_registers(kept, row, {lanes});
    return finish(spec, g.result, g.in);
  };
}

Kernel partial_sums_kernel(const Spec& spec, Knobs& knobs) {
  PartialSums s(spec);
  if (on_cuda(spec)) {
    RVar load("load");
    const LoopLevel item = share_out(spec, knobs, s.result, s.i, {s.k, s.c, s.n}, s.rows_per_task);
    keep_in_registers(s.sums, item, {});
    s.sums.update().split(s.step, s.step, load, 8, kGuard).unroll(load);
  } else {
    // A task reads its terms step by step, since the steps lie far apart.
    Var within("within"), task("task"), item("item");
    const int width = knobs.fix("tile_width", 1024);
    knobs.offer("task_size", 65536, {});
    s.result.split(s.i, s.i, within, width, kGuard);
    s.result
        .split(fuse_exactly(s.result, {s.i, s.k, s.c, s.n}), task, item, s.rows_per_task, kGuard)
        .parallel(task)
        .never_partition_all();
    s.sums.compute_at(s.result, item).store_in(MemoryType::Stack).bound_storage(s.i, width);
    for (const Var& var : {s.k, s.c, s.n}) s.sums.bound_extent(var, 1);
    s.sums.update().reorder(s.i, s.step).vectorize(s.i, 8, kGuard);
  }
  return finish(spec, s.result, s.in);
}

Kernel bad_labels_kernel(const Spec& spec, Knobs& knobs) {
  BadLabels b(spec);
  share_out(spec, knobs, b.result, b.x, {b.y, b.z, b.n}, b.rows_per_task);
  return finish(spec, b.result, b.in);
}

}  // namespace halokern::gen
