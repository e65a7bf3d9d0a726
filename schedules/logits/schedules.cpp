// An item is the same on both devices: a block of logits that is whole vectors wide on the CPU, and
// one column wide on CUDA. In the CPU's form "rows" it has a single row. The general form,
// "strided", takes one logit at a time.
#include "schedules/logits/schedules.h"

#include "generators/logits/bad_labels.h"

namespace halokern::gen {

using namespace Halide;

namespace {

bool is_general(const Spec& spec) { return spec.form.layout == Layout::Strided; }
bool is_by_rows(const Spec& spec) { return spec.form.layout == Layout::Rows; }

enum class Pattern { Map, Sums, Sweep, Gradient };

// A form's factor is the classes in a block, where that is not the usual number.
constexpr int kUsualClasses = 4;

// A formula is one long chain of instructions, so a CPU needs several vectors of it at once. A
// sweep has them in its classes. A single row gains more from the fewer taps of one vector.
LogitBlock block_for_a_cpu(const Spec& spec, Knobs& knobs, Pattern pattern) {
  const bool is_sweep = pattern == Pattern::Sweep;
  const int vector = spec.target.natural_vector_size(spec.compute_type());
  if (is_by_rows(spec)) return {knobs.fix("lanes", vector), 1, 1};
  return {knobs.get("lanes", is_sweep ? vector : 2 * vector, {vector, 2 * vector, 4 * vector}),
          knobs.get("group", is_sweep ? 4 : 2, {1, 2, 4, 8}), 1};
}

// Rows hide the latency of the loads. A gradient, or a block of few classes, gains more by leaving
// their registers to other threads.
LogitBlock block_for_a_gpu(const Spec& spec, Knobs& knobs, Pattern pattern) {
  const bool is_few = spec.form.factor > 0 && spec.form.factor < kUsualClasses;
  return {1, knobs.get("group", pattern == Pattern::Gradient || is_few ? 2 : 4, {1, 2, 4, 8}), 1};
}

LogitBlock block_of(const Spec& spec, Knobs& knobs, Classes classes, Pattern pattern) {
  if (is_general(spec)) return {1, 1, 1};
  LogitBlock block = (on_cuda(spec) ? block_for_a_gpu : block_for_a_cpu)(spec, knobs, pattern);
  if (spec.form.factor > 0) {
    block.classes = knobs.fix("planes", spec.form.factor);
  } else if (classes == Classes::Together) {
    block.classes = knobs.get("planes", kUsualClasses, {8});
  } else if (is_by_rows(spec) && pattern != Pattern::Map) {
    // One vector of one class would wait for each of its taps.
    block.classes = knobs.fix("planes", 2);
  }
  return block;
}

// The loops at which an item, a block of its classes, a gap, and an iteration of its rows begin.
struct Levels {
  LoopLevel item, classes, gap, iteration;
};

void fetch_at(const Enlarged& e, const Levels& levels) {
  keep_in_registers(e.iteration_count, levels.gap, {});
  if (e.block.rows > 1) keep_in_registers(e.row_count, levels.iteration, {});
  for (Enlarged::Fetched fetched : e.fetched) {
    const std::vector<Var> vars = fetched.values.args();
    auto has = [&](const Var& var) {
      return std::any_of(vars.begin(), vars.end(), [&](const Var& v) { return v.same_as(var); });
    };
    keep_in_registers(fetched.values,
                      has(e.row) ? levels.iteration
                      : has(e.c) ? levels.classes
                                 : levels.item,
                      {{e.x, e.block.lanes}, {e.row, e.block.rows}, {e.c, e.block.classes}});
    for (const Expr& condition : fetched.likely) fetched.values.specialize(condition);
  }
}

void specialize(const Spec& spec, const Enlarged& e, Stage stage) {
  if (is_general(spec)) return;
  for (const Expr& condition : e.likely) stage.specialize(condition);
}

// Enlarges the two source rows of a gap at `level`.
void enlarge_at(Enlarged& e, const LoopLevel& level, const LoopLevel& column) {
  Gather& horizontal = e.horizontal;
  accumulate_at(horizontal, level, {{e.x, e.block.lanes}, {e.side, 2}, {e.c, e.block.classes}});
  // On CUDA a picture has a form of its own, as a second slice's addresses would take its
  // registers.
  if (e.block.lanes > 1) {
    Stage flat = horizontal.sum.update().specialize(e.is_flat());
    if (e.block.rows == 1) flat.specialize(e.extent(1) == 1);  // both sides of a signal are one
  }
  // A single column has two weights, which serve all its rows and classes.
  if (e.block.lanes == 1)
    keep_in_registers(horizontal.weights, column,
                      {{e.x, 1}, {horizontal.weights.args().back(), 2}});
}

Kernel finish(const Spec& spec, const Func& result, const Signature& in) {
  std::vector<Pass> passes = {divide_by_multiplying()};
  if (on_cuda(spec)) {
    passes.insert(passes.begin(), {resolve_register_indices(), drop_idle_barriers()});
  } else if (!is_general(spec)) {
    std::vector<std::string> tensors;
    for (const OutputImageParam& output : result.output_buffers()) tensors.push_back(output.name());
    for (const Argument& argument : in.arguments()) {
      if (argument.dimensions >= 4) tensors.push_back(argument.name);
    }
    passes.insert(passes.begin(), branch_on_strides(tensors));
  }
  return {result, in, passes, /*wide_offsets=*/is_general(spec)};
}

// A volume's second slice, and each further class, has addresses of its own.
int registers_for(const Spec& spec, int usual) {
  if (spec.form.factor == 2) return 48;
  return usual + (spec.form.axes == 0 ? 16 : 0) + (spec.form.factor > 0 ? 16 : 0);
}

// `loops` end at their guards, as what is fetched for them would not be skipped.
Kernel finish(const Spec& spec, Knobs& knobs, const Enlarged& e, int registers,
              const std::vector<std::string>& loops) {
  Kernel kernel = finish(spec, e.result, e.in);
  kernel.passes.insert(kernel.passes.end() - 1, end_loops_at_their_guards(loops));
  if (on_cuda(spec) && !is_general(spec))
    kernel.registers =
        knobs.get("registers", registers_for(spec, registers), {40, 48, 64, 80, 96, 128});
  return kernel;
}

// Shares out the `outer` loops, and those of `inner` too on CUDA. Gives the loop over items.
LoopLevel share_out(const Spec& spec, Knobs& knobs, Func f, const Var& inner,
                    std::vector<Var> outer, const Expr& items_per_task) {
  Var task("task"), item("item");
  if (on_cuda(spec)) {
    outer.insert(outer.begin(), inner);
    f.gpu_tile(fuse_exactly(f, outer), task, item, knobs.get("threads", 128, {64, 256}), kGuard);
  } else {
    knobs.offer("task_size", 65536, {16384, 262144});
    f.split(fuse_exactly(f, outer), task, item, items_per_task, kGuard).parallel(task);
  }
  f.never_partition_all();
  return {f, on_cuda(spec) ? item : inner};
}

// Gives the loop over the items.
LoopLevel store_items(const Spec& spec, Knobs& knobs, StoringItems& s) {
  RVar task("task"), item("item");
  Stage store = s.result.update().vectorize(s.store[0]).never_partition_all();
  if (on_cuda(spec)) {
    store.unroll(s.store[1]);
    store.gpu_tile(s.store[3], task, item, knobs.get("threads", 128, {256}), kGuard);
  } else {
    knobs.offer("task_size", 65536, {16384, 262144});
    store.split(s.store[3], task, item, s.items_per_task, kGuard).parallel(task);
  }
  return {s.result, item};
}

// The columns of a run are summed into shared memory or cache, and then across. Gives the loop over
// the columns.
LoopLevel stage_columns(const Spec& spec, Knobs& knobs, LogitGradient& g) {
  constexpr int kSharedFloats = 12 * 1024;  // that any card gives a block
  const int lanes = g.block.lanes;
  Var place("place"), row("row_of_band"), slice("slice_of_band"), klass("klass"), item("item"),
      lane("lane");
  // On CUDA the width is fixed, so that all the sums of a column lie at constant offsets.
  const int width = knobs.get("tile_width", on_cuda(spec) ? 128 : 1024, {256});
  if (on_cuda(spec) && width * g.block.classes * g.band_rows * g.band_slices > kSharedFloats)
    throw std::runtime_error(
        "tile_width times planes times rows times slices may be at most 12288");
  g.result.tile(g.x, g.y, place, row, g.run, g.band_rows, kGuard)
      .split(g.c, g.c, klass, g.block.classes, kGuard)
      .split(g.z, g.z, slice, g.band_slices, TailStrategy::PredicateStores)
      .reorder(row, place, klass, slice, g.x, g.y, g.z, g.c);
  const bool takes_rows_together = !is_by_rows(spec);
  if (takes_rows_together) g.result.unroll(row);
  g.sums.bound_extent(g.x, g.span).bound_extent(g.c, g.block.classes);
  g.sums.bound(g.line, 0, g.lines).bound(g.layer, 0, g.band_slices);
  for (const Var& var : {g.r, g.band, g.slab, g.n}) g.sums.bound_extent(var, 1);
  Stage zeros = g.sums, gaps = g.sums.update();
  if (on_cuda(spec)) {
    const Var block = fuse_exactly(g.result, {g.x, g.y, g.z, g.c, g.n});
    g.result.fuse(klass, slice, slice)
        .fuse(place, slice, place)
        .split(place, place, item, g.threads, kGuard)
        .reorder(place, item)
        .gpu_threads(item)
        .gpu_blocks(block)
        .never_partition_all();
    g.sums.compute_at(g.result, block).store_in(MemoryType::GPUShared).bound_storage(g.x, width);
    for (Stage stage : {zeros, gaps})
      stage.split(g.x, g.x, item, g.threads, kGuard).gpu_threads(item);
    zeros.reorder(g.c, g.line, g.layer, g.x, item).unroll(g.line).unroll(g.layer);
    gaps.reorder(g.c, g.side_of_gap, g.side_of_slice, g.gap, g.slice, g.x, item);
  } else {
    g.result.split(place, place, lane, g.across.group, kGuard).vectorize(lane);
    g.result.reorder(lane, row, klass, place);
    g.sums.compute_at(share_out(spec, knobs, g.result, g.x, {g.y, g.z, g.c, g.n}, g.items_per_task))
        .align_storage(g.x, lanes);
    for (Stage stage : {zeros, gaps})
      stage.split(g.x, g.x, lane, lanes, TailStrategy::RoundUp).vectorize(lane);
    gaps.reorder(lane, g.c, g.side_of_gap, g.side_of_slice, g.gap, g.slice, g.x);
  }
  for (Stage stage : {zeros, gaps}) stage.unroll(g.c).never_partition_all();
  const Var& across_at = on_cuda(spec) ? place : takes_rows_together ? klass : row;
  accumulate_at(g.across, {g.result, across_at},
                {{g.x, g.across.group}, {g.y, takes_rows_together ? g.band_rows : 1}});
  return {g.sums, g.x};
}

LoopLevel recompute_columns(const Spec& spec, Knobs& knobs, LogitGradient& g) {
  const LoopLevel item =
      share_out(spec, knobs, g.result, g.x, {g.y, g.z, g.c, g.n}, g.items_per_task);
  accumulate_at(g.across, item, {{g.x, 1}});
  keep_in_registers(g.sums, {g.across.sum, g.across.tap.x}, {});
  g.sums.update()
      .reorder(g.side_of_gap, g.side_of_slice, g.gap, g.slice, g.x, g.c)
      .never_partition_all();
  return {g.sums, g.x};
}

}  // namespace

Generator kernel_of(LogitFormula<LogitMap> formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    LogitMap map(spec, block_of(spec, knobs, Classes::Apart, Pattern::Map));
    formula(map, spec);
    const LoopLevel item = store_items(spec, knobs, map);
    fetch_at(map, {item, item, item, {map.result, map.store[2]}});
    enlarge_at(map, item, item);
    return finish(spec, knobs, map, 48, {map.store[2].name()});
  };
}

Generator kernel_of(LogitFormula<Sweep> formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    Sweep s(spec, block_of(spec, knobs, Classes::Together, Pattern::Sweep));
    formula(s, spec);
    const LoopLevel item = store_items(spec, knobs, s), iteration(s.result, s.store[2]),
                    classes(s.state, s.blocks);
    keep_in_registers(s.state, iteration, {{s.x, s.block.lanes}, {s.row, s.block.rows}});
    Stage step = s.state.update();
    step.reorder(s.x, s.row, s.blocks).vectorize(s.x).unroll(s.row).never_partition_all();
    fetch_at(s, {item, classes, item, iteration});
    enlarge_at(s, classes, item);
    if (s.values.defined()) {
      keep_in_registers(s.values, classes,
                        {{s.x, s.block.lanes}, {s.row, s.block.rows}, {s.c, s.block.classes}});
    }
    specialize(spec, s, step);
    return finish(spec, knobs, s, 80, {s.store[2].name()});
  };
}

Generator kernel_of(LogitFormula<PlaneSums> formula, Classes classes) {
  return [=](const Spec& spec, Knobs& knobs) {
    PlaneSums p(spec, block_of(spec, knobs, classes, Pattern::Sums));
    formula(p, spec);
    knobs.offer("steps", on_cuda(spec) ? 8 : 256, {4, 8, 16, 64, 256});
    Var klass("klass");
    p.result.bound(p.x, 0, p.block.lanes)
        .split(p.c, p.c, klass, p.block.classes, kGuard)
        .reorder(p.x, klass, p.slot, p.c)
        .vectorize(p.x)
        .unroll(klass);
    const LoopLevel slot = share_out(spec, knobs, p.result, p.slot, {p.c, p.n}, p.items_per_task),
                    iteration(p.sums, p.step.y);
    keep_in_registers(p.sums, slot, {{p.x, p.block.lanes}, {p.c, p.block.classes}});
    p.sums.update()
        .reorder(p.x, p.c, p.step.x, p.step.y, p.step.z)
        .vectorize(p.x)
        .unroll(p.c)
        .unroll(p.step.x)
        .never_partition_all();
    const LoopLevel item(p.sums, p.step.z);
    fetch_at(p, {item, slot, item, iteration});
    enlarge_at(p, item, item);
    specialize(spec, p, p.sums.update());
    return finish(spec, knobs, p, classes == Classes::Apart ? 48 : 80,
                  {p.step.y.name(), p.step.z.name()});
  };
}

Generator kernel_of(LogitFormula<LogitGradient> formula, Classes classes) {
  return [=](const Spec& spec, Knobs& knobs) {
    const LogitBlock block = block_of(spec, knobs, classes, Pattern::Gradient);
    const bool has_slabs = on_cuda(spec) && !is_general(spec) && spec.form.axes == 0;
    const int vector = spec.target.natural_vector_size(spec.compute_type());
    const int group = block.lanes > 1 ? knobs.fix("group_x", vector) : 1;
    LogitGradient g(
        spec, block, is_general(spec) ? 1 : knobs.get("rows", 8, {4, 16}),
        has_slabs ? knobs.get("slices", classes == Classes::Apart ? 4 : 1, {1, 2, 4, 8}) : 1,
        group);
    formula(g, spec);
    const LoopLevel column = (is_general(spec) ? recompute_columns : stage_columns)(spec, knobs, g),
                    slice(g.sums, g.slice), gap(g.sums, g.gap);
    g.sums.update().unroll(g.side_of_gap).unroll(g.side_of_slice);
    enlarge_at(g, gap, slice);
    fetch_at(g, {slice, column, gap, {g.shares, g.step.y}});

    const std::pair lanes(g.x, block.lanes), planes(g.c, block.classes);
    keep_in_registers(g.shares, gap, {lanes, {g.side, 2}, planes});
    RVar pair("pair"), row("row_of_pair");
    const int together = std::min(block.rows, 2);
    Stage step = g.shares.update().split(g.step.x, pair, row, together);
    step.reorder(g.x, g.side, g.c, row, pair, g.step.y).vectorize(g.x).never_partition_all();
    step.unroll(g.side).unroll(g.c).unroll(row).unroll(pair);
    keep_in_registers(g.slopes, {g.shares, pair}, {lanes, planes, {g.row, together}});
    specialize(spec, g, step);
    return finish(spec, knobs, g, classes == Classes::Apart ? 48 : 64, {g.step.y.name()});
  };
}

Kernel gaps_kernel(const Spec& spec, Knobs& knobs) {
  GapTable table(spec);
  Var task("task");
  table.result.reorder(table.field, table.i).unroll(table.field).never_partition_all();
  if (on_cuda(spec))
    table.result.gpu_tile(table.i, task, table.i, knobs.fix("threads", 128), kGuard);
  keep_in_registers(table.start, {table.result, table.i}, {});
  return finish(spec, table.result, table.in);
}

Kernel bad_labels_kernel(const Spec& spec, Knobs& knobs) {
  BadLabels b(spec);
  share_out(spec, knobs, b.result, b.x, {b.y, b.z, b.n}, b.rows_per_task);
  return finish(spec, b.result, b.in);
}

}  // namespace halokern::gen
