// The plan that takes one axis at a time. Its time follows the taps, whatever the shape.
#include "runtime/planning/resample/batch_chunks.h"
#include "runtime/planning/resample/plans.h"
#include "runtime/planning/resample/run_pass.h"

namespace halokern::detail {
namespace {

ConstTensorView view_of(const Stage& stage, const void* data) {
  return {data, stage.type, stage.shape, stage.strides};
}

size_t bytes_between(const Passes& passes) {
  size_t bytes = 0;
  for (int i = 1; i < passes.size(); ++i)
    bytes += Arena::padded(view_of(passes[i].ends[kSource], nullptr));
  return bytes;
}

// The chunks, and the passes over each.
std::pair<BatchChunks, Passes> route_of(const Call& call, const Problem& problem) {
  const Passes whole = passes_of(call, problem);
  const BatchChunks chunks(problem, bytes_between(whole));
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
  choice.tables.has_short_rows = true;
  // The tensors come from memory, even where one chunk of them would fit a cache.
  choice.work = traffic_of(problem, "chunks_uncached");
  for (const Pass& pass : passes) {
    choice.variant = variant_of(call, pass);
    if (choice.variant == nullptr) return kNoVariant;
    for (const Stage& end : pass.ends) {
      if (end.shape[pass.axis] > 1 && std::abs(end.strides[pass.axis]) > kMaxKernelIndex)
        return "a plane spans more than 32-bit offsets";
    }
    if (call.on_cuda() && pass.reach() > kMaxKernelIndex)
      return "a plane spans more than 32-bit offsets";
    if (pass.has_table()) {
      if (!Tables::can_hold(pass.band)) return kManyTaps;
      const Knobs& k = choice.variant->knobs;
      choice.tables.of[choice.tables.axes++] = {
          .group = k.group, .unroll = k.unroll_x, .targets = k.group, .band = pass.band};
    }
    choice.work.add(pass.work(), chunks.count());
  }
  choice.scratch_bytes = bytes_between(passes);
  return choice;
}

void run_by_axis(const Resampling& job) {
  const std::pair<BatchChunks, Passes> route = route_of(job.call, job.problem);
  const Buffer no_table;
  route.first.for_each(job.call, [&](const Problem& chunk) {
    Arena arena(job.scratch);
    const void* source = chunk.source.data();
    for (int table = 0; const Pass& pass : route.second) {
      const auto& [from, to] = pass.ends;
      const void* target = &pass + 1 == route.second.end()
                               ? chunk.target.data()
                               : arena.take(Arena::padded(view_of(to, nullptr)));
      run_pass(job.call, pass, pass.has_table() ? *job.weights.of_axis(table++) : no_table,
               {view_of(from, std::exchange(source, target)), view_of(to, target)});
    }
  });
}

}  // namespace halokern::detail
