#include "schedules/pointwise/schedules.h"

#include "abi/traffic.h"
#include "generators/pointwise/sum.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

bool is_long(const Map& map) {
  return map.multiplication_count() > 8 || map.random_state.defined();
}
bool is_bound_by_arithmetic(const Map& map) { return is_long(map) && map.spec.type(0).bytes() < 4; }

int choose_lanes(const Map& map, Knobs& knobs) {
  const int native = map.spec.target.natural_vector_size(map.spec.compute_type());
  knobs.fix("alignment", 1);
  knobs.offer("task_size", 32768, {8192, 16384, 65536, 131072, 262144});
  if (map.strided()) return knobs.fix("lanes", native);
  if (map.fixed_lanes > 0) return knobs.fix("lanes", map.fixed_lanes);
  // A Philox block takes a 64-bit lane, and gives four elements.
  if (map.draws_by_blocks()) return knobs.get("lanes", 4 * native, {std::max(8, 2 * native)});
  // Several vectors at once keep a polynomial's pipelines full. A short formula needs only a whole
  // cache line, which leaves less to the tail of a row. Weights may have to be loaded one by one,
  // which would make that much code.
  const int line = detail::cpu::kCacheLineBytes / map.spec.type(0).bytes();
  const int several = is_bound_by_arithmetic(map)
                          ? 4 * native
                          : std::min(is_long(map) ? 32 : std::max(line, 16), 4 * native);
  const int lanes = map.spec.form.layout == Layout::Weighted ? native : several;
  return knobs.get("lanes", lanes, {native, 2 * native, 4 * native});
}

// Words are drawn just before their use, so that the arithmetic overlaps the memory traffic.
void draw_at(Map& map, const LoopLevel& task, const LoopLevel& vector, int lanes) {
  if (map.random_state.defined()) map.random_state.compute_at(task);
  if (!map.draws_by_blocks()) return;
  Var word("word");
  map.random_words.compute_at(vector)
      .bound_extent(map.x, lanes)
      .split(map.x, map.x, word, 4)
      .unroll(word)
      .vectorize(map.x);
  map.random_blocks.compute_at(vector).bound_extent(map.x, lanes / 4).vectorize(map.x);
}

// A streaming store is a call, which drops a long formula's constants from the registers. Such a
// formula gains only as far as it still waits for the memory.
Kernel finish(const Map& map, const Func& result, const Outputs& tensors) {
  const bool streams =
      !is_bound_by_arithmetic(map) &&
      map.spec.target.has_feature(is_long(map) ? Target::AVX512_Skylake : Target::AVX);
  const Outputs streamed = streams ? tensors : Outputs();
  std::vector<Pass> passes = {load_before_storing(), prefetch_ahead(streamed),
                              divide_by_multiplying(), stream_stores(streamed)};
  // A short formula takes fewer instructions than the branches round it.
  if (!is_long(map) && !map.strided() && !tensors.empty() &&
      map.spec.form.layout != Layout::Weighted)
    passes.push_back(specialize_for_the_cache());
  // A weight is nearly always contiguous along a row, or the same for all of it.
  if (map.spec.form.layout == Layout::Weighted) {
    std::vector<std::string> names;
    names.reserve(map.sources.size());
    for (const ImageParam& source : map.sources) names.push_back(source.name());
    passes.insert(passes.begin(), branch_on_strides(names));
  }
  return {result, map.in, passes};
}

}  // namespace

// A task is a run of segments. A segment is a piece of one row, or several short ones, which then
// share the finding of their start and of their tail. Tails are guarded, never shifted inwards: an
// element that is computed twice is wrong in place.
Kernel schedule_map(Map& map, Knobs& knobs) {
  Func result = map.store();
  const int lanes = choose_lanes(map, knobs);
  const int segment = knobs.fix("segment", 8192);
  map.align_rows(1);

  const OutputImageParam shape = result.output_buffers().front();
  Expr rows = max(min(segment / max(shape.width(), 1), shape.height()), 1);
  Var piece("piece"), task("task"), row("row"), vector("vector"), lane("lane");
  // Vectors come first, so that a short segment ends at its last one, not after many masked ones.
  result.split(map.x, vector, lane, lanes, kGuard)
      .split(vector, piece, vector, segment / lanes, kGuard)
      .vectorize(lane)
      .split(map.y, map.y, row, rows, kGuard)
      .reorder(row, piece)
      .fuse(piece, map.y, piece)
      .fuse(piece, map.z, piece)
      .split(piece, task, piece, max(map.units_per_task / rows, 1), kGuard)
      .parallel(task)
      .never_partition_all();

  draw_at(map, {result, task}, {result, vector}, lanes);
  return finish(map, result, result.output_buffers());
}

// A task is a run of the mask's blocks.
Kernel schedule_masked_map(Map& map, MaskedMap& m, Knobs& knobs) {
  map.fixed_lanes = m.format.lanes;
  choose_lanes(map, knobs);
  knobs.fix("segment", m.format.parts * m.format.lanes);
  map.align_rows(1);

  RVar task("task"), block("block");
  Stage store = m.result.update();
  store.split(m.store.z, task, block, map.units_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  if (!map.strided()) store.vectorize(m.store.x);

  draw_at(map, {m.result, task}, {m.result, m.store.y}, m.format.lanes);
  return finish(map, m.result, {m.result.output_buffers().front()});
}

// The accumulators' sums stay in the first-level cache, so that the inputs are read in order.
Kernel schedule_sum(Map& map, Knobs& knobs) {
  const int lanes = choose_lanes(map, knobs);
  Sum sum(map, lanes, knobs.fix("threads", 32));
  knobs.offer("steps", 16, {8});
  map.align_rows(1);

  Var task("task");
  sum.result.split(sum.chunk, task, sum.chunk, map.units_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  sum.accumulator_sums.compute_at(sum.result, sum.chunk);
  sum.lane_sums.compute_at(sum.result, sum.chunk).vectorize(sum.lane);
  sum.lane_sums.update()
      .reorder(sum.lane, sum.accumulator, sum.step)
      .vectorize(sum.lane)
      .never_partition_all();

  return finish(map, sum.result, {});
}

}  // namespace halokern::gen::cpu
