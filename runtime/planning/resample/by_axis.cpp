// The plan that takes one axis at a time. Its time follows the taps, whatever the shape.
#include "runtime/planning/resample/batch_chunks.h"
#include "runtime/planning/resample/plans.h"
#include "runtime/planning/resample/run_pass.h"

namespace halokern::detail {
namespace {

ConstTensorView view_of(const Stage& stage, const void* data) {
  return {data, stage.type, stage.shape, stage.strides};
}

// What a pass keeps in scratch memory: its table, and then its target unless it is the last.
struct Room {
  Room(const Call& call, const Problem& whole, const Pass& pass, bool is_last)
      : problem{whole.source, whole.target, {pass.band}},
        table(call, problem, {.axes = pass.has_table() ? 1 : 0, .has_short_rows = true}),
        bytes(table.bytes() + (is_last ? 0 : Arena::padded(view_of(pass.ends[kTarget], nullptr)))) {
  }

  Problem problem;
  Tables table;
  size_t bytes;
  const void* target = nullptr;
};

// The chunks, and the passes over each.
std::pair<BatchChunks, Passes> route_of(const Call& call, const Problem& problem) {
  const Passes whole = passes_of(call, problem);
  size_t bytes = 0;
  for (int i = 1; i < whole.size(); ++i)
    bytes += Arena::padded(view_of(whole[i].ends[kSource], nullptr));
  const BatchChunks chunks(problem, bytes);
  if (chunks.count() == 1) return {chunks, whole};
  const auto [source, target] = chunks[0];
  return {chunks, passes_of(call, problem.between(source, target))};
}

}  // namespace

Offer offer_by_axis(const Call& call, const Problem& problem) {
  if (problem.epilogue != nullptr) return "it has no epilogue";
  const auto [chunks, passes] = route_of(call, problem);
  if (passes.size() == 0) return "no axis changes";

  Choice choice{Arrangement::pixels(problem, /*any_strides=*/true), nullptr};
  for (const Pass& pass : passes) {
    choice.variant = variant_of(call, pass);
    if (choice.variant == nullptr) return kNoVariant;
    for (const Stage& end : pass.ends) {
      if (end.shape[pass.axis] > 1 && std::abs(end.strides[pass.axis]) > kMaxKernelIndex)
        return "a plane spans more than 32-bit offsets";
    }
    if (call.on_cuda() && pass.reach() > kMaxKernelIndex)
      return "a plane spans more than 32-bit offsets";
    if (pass.has_table() && !Tables::can_hold(pass.band)) return kManyTaps;
    choice.scratch_bytes += Room(call, problem, pass, &pass + 1 == passes.end()).bytes;
  }
  // The tensors come from memory, even where one chunk of them would fit a cache.
  choice.work = traffic_of(problem, "chunks_uncached");
  choice.work.add(work_of(passes), chunks.count());
  return choice;
}

void run_by_axis(const Resampling& job) {
  const std::pair<BatchChunks, Passes> route = route_of(job.call, job.problem);
  const Passes& passes = route.second;
  std::array<std::optional<Room>, kMostPasses> rooms;
  Arena arena(job.scratch);
  for (int i = 0; i < passes.size(); ++i) {
    Room& room = rooms[i].emplace(job.call, job.problem, passes[i], i + 1 == passes.size());
    room.table.fill(job.call, arena.take(room.table.bytes()));
    room.target = arena.take(room.bytes - room.table.bytes());
  }

  route.first.for_each(job.call, [&](const Problem& chunk) {
    const void* source = chunk.source.data();
    for (int i = 0; i < passes.size(); ++i) {
      const Room& room = rooms[i].value();
      const void* target = i + 1 == passes.size() ? chunk.target.data() : room.target;
      const auto& [from, to] = passes[i].ends;
      run_pass(job.call, passes[i], *room.table.of_axis(0),
               {view_of(from, source), view_of(to, target)});
      source = target;
    }
  });
}

}  // namespace halokern::detail
