// A launch takes a whole list of pictures, and a thread finds its own in a record.
#include "generators/pictures/alpha.h"
#include "generators/pictures/batch.h"
#include "generators/pictures/strip_pass.h"
#include "schedules/pictures/tables.h"

namespace halokern::gen::cuda {

using namespace pictures;

namespace {

// Gives each item of a scattering stage a thread, which keeps the record in registers.
template <class Struct>
LoopLevel item_a_thread(Func result, const RVar& item, const Record<Struct>& record, Knobs& knobs) {
  RVar block("block"), thread("thread");
  result.update()
      .allow_race_conditions()
      .gpu_tile(item, block, thread, knobs.get("threads", 128, {64, 256}), kGuard)
      .never_partition_all();
  const LoopLevel level(result, thread);
  keep_in_registers(record.words, level, {{record.words.args()[1], 1}, {record.word, 0}});
  return level;
}

// Gives the loop over a thread's rows.
LoopLevel schedule_batch(Batch& b, Knobs& knobs) {
  knobs.offer("rows", 8, {2, 4, 16});
  const RVar channel = b.at[Batch::kChannel], twin = b.at[Batch::kTwin];
  keep_in_registers(b.start, item_a_thread(b.result, b.at[Batch::kItem], b.image, knobs), {});
  b.result.update().reorder(twin, channel, b.at[Batch::kRepeat]).unroll(channel).unroll(twin);
  return {b.result, b.at[Batch::kRow]};
}

// `loops` end where their one guard does.
Kernel with_passes(const Func& result, const Signature& in, const std::vector<std::string>& loops,
                   bool wide_offsets = true) {
  return {result,
          in,
          {resolve_register_indices(), end_loops_at_their_guards(loops), divide_by_multiplying(),
           keep_products_apart()},
          wide_offsets};
}

Kernel pass_with(Weights weights, const Spec& spec, Knobs& knobs) {
  StripPass p(spec.form, weights);
  knobs.offer("steps", 4, {1, 2, 8});
  const LoopLevel thread = item_a_thread(p.result, p.store.z, p.pass, knobs),
                  iteration(p.result, p.store.y);
  p.result.update().unroll(p.store.x);
  keep_in_registers(p.first, thread, {});
  if (p.touched.defined()) keep_in_registers(p.touched, thread, {});
  keep_in_registers(p.sums, iteration,
                    {{p.item, 1}, {p.half, p.kind.halves()}, {p.line, kPack}, {p.plane, p.planes}});
  Stage bytes = p.sums.update(p.sums.num_update_definitions() - 1);
  bytes.reorder(p.half, p.line, p.by_bytes.x, p.by_bytes.y).never_partition_all();
  bytes.unroll(p.half).unroll(p.line).unroll(p.by_bytes.y);
  std::vector<std::string> loops = {p.store.y.name(), p.by_bytes.x.name()};
  if (p.fits.defined()) {
    const RDom& at = p.by_words;
    keep_in_registers(p.fits, iteration, {});
    Stage words = p.sums.update(0).reorder(p.half, at.x, at.y, p.line, at.z);
    words.unroll(p.half).unroll(at.x).unroll(at.y).unroll(p.line).never_partition_all();
    loops.push_back(at.z.name());
  }
  return with_passes(p.result, p.in, loops);
}

Kernel down_with(Weights weights, const Spec& spec, Knobs& knobs) {
  Down b(spec, weights);
  const LoopLevel row = schedule_batch(b, knobs);
  keep_in_registers(b.packs, row, {});
  keep_in_registers(b.sums, row,
                    {{b.item, 1}, {b.half, b.kind.halves()}, {b.twin, 2}, {b.c, kMostChannels}});
  Stage taps = b.sums.update().reorder(b.half, b.twin, b.tap.x, b.tap.y, b.tap.z);
  taps.unroll(b.half).unroll(b.twin).unroll(b.tap.x).unroll(b.tap.y);
  taps.never_partition_all().specialize(b.channels == 3);
  return with_passes(b.result, b.in, {b.at[Batch::kRow].name(), b.tap.z.name()},
                     /*wide_offsets=*/false);
}

}  // namespace

Kernel pictures_alpha(const Spec& spec, Knobs& knobs) {
  Alpha a(spec);
  Var task("task");
  a.result.unroll(a.c).never_partition_all();
  a.result.gpu_tile(fuse_all(a.result, {a.x, a.y}), task, a.x, knobs.fix("threads", 128), kGuard);
  return {a.result, a.in, {divide_by_multiplying()}, /*wide_offsets=*/true};
}

Kernel pictures_tables(const Spec& spec, Knobs& knobs) {
  WeightTables t(spec, 1);
  RVar block("block"), item = t.store.w;
  t.result.update().gpu_tile(item, block, item, knobs.fix("threads", 64), kGuard);
  return schedule_items(spec, t, item, 1);
}

Kernel pictures_levels(const Spec& spec, Knobs& /*knobs*/) {
  Levels l(spec.type(0));
  l.result.bound(l.level, 0, kLevels).gpu_threads(l.level).gpu_blocks(l.c);
  return with_passes(l.result, l.in, {});
}

Kernel pictures_pass(const Spec& spec, Knobs& knobs) {
  return pass_with(Weights::Long, spec, knobs);
}

Kernel pictures_short_pass(const Spec& spec, Knobs& knobs) {
  return pass_with(Weights::Short, spec, knobs);
}

Kernel pictures_down(const Spec& spec, Knobs& knobs) {
  return down_with(Weights::Long, spec, knobs);
}

Kernel pictures_short_down(const Spec& spec, Knobs& knobs) {
  return down_with(Weights::Short, spec, knobs);
}

Kernel pictures_sample(const Spec& spec, Knobs& knobs) {
  Sample b(spec);
  const LoopLevel row = schedule_batch(b, knobs);
  keep_in_registers(b.levels, row, {{b.item, 1}, {b.twin, 2}, {b.c, kMostChannels}});
  b.levels.update().unroll(b.once.y).unroll(b.twin).never_partition_all();
  return with_passes(b.result, b.in, {b.at[Batch::kRow].name()});
}

}  // namespace halokern::gen::cuda
