// A block of banded logits is whole vectors wide on the CPU. On CUDA it has a few columns, which
// for a mask of bytes lie a warp apart, so that each store of a warp is one run of memory.
#include "schedules/logits/masks.h"

#include "generators/logits/composition.h"
#include "generators/logits/masks.h"

namespace halokern::gen {

using namespace Halide;

namespace {

constexpr int kBitsInByte = 8, kWarpThreads = 32;

bool is_blocked(const Spec& spec) { return spec.form.layout != Layout::Strided; }

int vector_of(const Spec& spec) { return spec.target.natural_vector_size(spec.compute_type()); }

// The loops at which an item and a block begin.
struct BlockLoops {
  LoopLevel item, block;
};

BlockLoops share_blocks(const Spec& spec, Knobs& knobs, Banded& b, bool stores_vectors) {
  RVar task("task"), item("item");
  Stage store = b.result.update().never_partition_all();
  stores_vectors ? store.vectorize(b.store[0]) : store.unroll(b.store[0]);
  if (on_cuda(spec)) {
    store.unroll(b.store[1]);
    store.gpu_tile(b.store[3], task, item, knobs.get("threads", 128, {64, 256}), kGuard);
  } else {
    knobs.offer("task_size", 65536, {16384, 262144});
    store.split(b.store[3], task, item, b.items_per_task, kGuard).parallel(task);
  }
  const BlockLoops loops{{b.result, item}, {b.result, b.store[2]}};
  keep_in_registers(b.step_count, loops.item, {});
  keep_in_registers(b.corner, loops.block, {});
  return loops;
}

// Each source row is resized along x, and then added to all rows of the block.
void add_rows_at(Banded& b, const LoopLevel& level, const LoopLevel& block) {
  const std::pair lanes(b.x, b.block.lanes), rows(b.row, b.block.rows),
      classes(b.c, b.block.classes);
  keep_in_registers(b.logits, level, {lanes, rows, classes});
  Stage sum = b.logits.update().reorder(b.x, b.c, b.row, b.tap.x, b.tap.y);
  sum.vectorize(b.x).unroll(b.c).unroll(b.row).never_partition_all();

  const LoopLevel line(b.logits, b.tap.x);
  keep_in_registers(b.weights, line, {rows});
  accumulate_at(b.horizontal, line, {lanes, classes});
  if (!b.is_picture()) return;
  keep_in_registers(b.first_row, block, {});
  keep_in_registers(b.firsts, block, {lanes});
  keep_in_registers(b.horizontal.weights, block,
                    {lanes, {b.horizontal.weights.args().back(), b.horizontal.unroll}});
}

Kernel banded_kernel(const Spec& spec, Knobs& knobs, Banded& b, int registers) {
  Kernel kernel{b.result,
                b.in,
                {end_loops_at_their_guards({b.store[2].name()}), divide_by_multiplying()},
                /*wide_offsets=*/!is_blocked(spec)};
  if (on_cuda(spec)) {
    kernel.passes.insert(kernel.passes.begin(), resolve_register_indices());
    if (!is_blocked(spec)) return kernel;
    kernel.passes.push_back(widen_accesses());
    kernel.registers = knobs.get("registers", registers, {64, 80, 96, 128, 168});
  } else if (is_blocked(spec)) {
    kernel.passes.insert(kernel.passes.begin(), branch_on_strides({b.result.name()}));
  }
  return kernel;
}

}  // namespace

Generator masks_kernel(bool packs) {
  return [=](const Spec& spec, Knobs& knobs) {
    LogitBlock block{packs ? kBitsInByte : 1, 1, 1};
    int spacing = 1;
    if (is_blocked(spec)) {
      block.lanes = !on_cuda(spec) ? knobs.get("lanes", 2 * vector_of(spec), {vector_of(spec)})
                    : packs        ? kBitsInByte
                                   : knobs.get("lanes", 4, {2, 8});
      block.rows = knobs.get("group", on_cuda(spec) && !packs ? 8 : 4, {2, 4, 8});
      spacing = on_cuda(spec) && !packs ? kWarpThreads : 1;
    }
    Masks m(spec, block, knobs.fix("segment", spacing), packs);
    if (packs && (on_cuda(spec) || !is_blocked(spec))) knobs.fix("lanes", block.lanes);
    knobs.offer("steps", on_cuda(spec) ? 8 : 64, {2, 4, 8, 16, 64});

    const BlockLoops loops = share_blocks(spec, knobs, m, !on_cuda(spec) && !packs);
    keep_in_registers(m.box, loops.item, {});
    keep_in_registers(m.limits, loops.block, {{m.x, block.lanes}});
    if (packs) keep_in_registers(m.bits, {m.result, m.store[1]}, {{m.x, block.lanes}});
    add_rows_at(m, loops.block, loops.block);
    return banded_kernel(spec, knobs, m, 96);
  };
}

Kernel winners_kernel(const Spec& spec, Knobs& knobs) {
  LogitBlock block{1, 1, 1};
  if (is_blocked(spec)) {
    block = {on_cuda(spec) ? 1 : knobs.fix("lanes", vector_of(spec)),
             knobs.get("group", on_cuda(spec) ? 8 : 4, {2, 4, 8}),
             knobs.get("planes", on_cuda(spec) ? 4 : 2, {1, 2, 4, 8})};
  }
  Winners w(spec, block);
  const BlockLoops loops = share_blocks(spec, knobs, w, !on_cuda(spec));
  const LoopLevel classes(w.best, w.blocks);
  keep_in_registers(w.best, loops.block, {{w.x, block.lanes}, {w.row, block.rows}});
  Stage step = w.best.update().reorder(w.x, w.row, w.blocks);
  step.vectorize(w.x).unroll(w.row).never_partition_all();
  keep_in_registers(w.scores, classes, {{w.item, 1}, {w.c, block.classes}});
  add_rows_at(w, classes, loops.block);
  keep_in_registers(w.values, classes,
                    {{w.x, block.lanes}, {w.row, block.rows}, {w.c, block.classes}});
  w.values.specialize(w.has_scores);
  return banded_kernel(spec, knobs, w, 80);
}

Kernel composition_kernel(const Spec& spec, Knobs& knobs) {
  Composition table(spec);
  Var task("task");
  table.result.never_partition_all();
  if (on_cuda(spec)) {
    table.result.gpu_tile(table.o, task, table.o, knobs.fix("threads", 128), kGuard)
        .gpu_blocks(table.row);
  }
  return {table.result, table.in, {}};
}

}  // namespace halokern::gen
