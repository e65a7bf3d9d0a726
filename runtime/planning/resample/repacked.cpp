// The plans that copy the source with the kernel of generators/core/repack.h.
#include "kernels/core.h"
#include "runtime/planning/core/repack.h"
#include "runtime/planning/resample/batch_chunks.h"
#include "runtime/planning/resample/plans.h"
#include "runtime/planning/resample/run_pass.h"

namespace halokern::detail {
namespace {

Work work_of_copy(const ConstTensorView& source, const ConstTensorView& target) {
  const Loops loops = loops_of_copy(source, target);
  const auto& [length, steps] = loops.loops[0];
  const int64_t elements = target.element_count(), step = std::abs(steps[kSource]);
  const auto bytes = static_cast<double>(elements * size_of(target.dtype()));
  Work work;
  work.add("repack");
  work.add_traffic("repack_uncached", bytes_touched(source) + bytes_touched(target));
  if (source.device().type == DeviceType::Cuda && loops.across(kSource) <= 0) {
    work.add("repack_element", elements);
  } else if (step <= 1 && steps[kTarget] == 1) {
    work.add("repack_row", elements / length);
    work.add("repack_byte", bytes);
  } else if (const int across = loops.across(kSource);
             across > 0 && std::min(length, loops.loops[across].extent) >= 8) {
    work.add("repack_transposed", elements);
  } else {
    work.add("repack_gathered", elements);
    work.add("repack_distant", elements, std::min<int64_t>(step, 16));
  }
  return work;
}

// It counts no work yet. Where a call is only this copy, nothing is faster.
std::optional<Choice> choice_for(const Call& call, const Problem& problem) {
  const Variant* variant =
      call.find({kernels::repack, bits_of_size(size_of(problem.source.dtype()))},
                {call.on_cuda() ? Layout::Tiled : Layout::Strided});
  if (variant == nullptr) return std::nullopt;
  return Choice{Arrangement::pixels(problem, /*any_strides=*/true), variant};
}

ConstTensorView dense_source(const Problem& problem, const void* data) {
  const ConstTensorView& source = problem.source;
  // One pixel has no order.
  const bool is_a_pixel =
      std::ranges::all_of(problem.bands, [](const Band& band) { return band.targets() == 1; });
  return {data, source.dtype(), source.shape(),
          dense_strides(source.shape(), is_a_pixel ? source : problem.target), source.device()};
}

bool keeps_size(const Problem& problem) {
  return std::ranges::all_of(problem.bands, &Band::is_identity);
}

// The gradient of a mean divides the source into scratch memory first.
bool divides(const Problem& problem) { return problem.bands[0].transposed && !keeps_size(problem); }

Pass division_of(const Call& call, const Problem& problem) {
  const ConstTensorView &source = problem.source, &target = problem.target;
  const double gain =
      static_cast<double>(source.element_count()) / static_cast<double>(target.element_count());
  return scaling_pass({source.dtype(), source.shape(), source.strides()},
                      {source.dtype(), source.shape(), dense_strides(source.shape(), target)}, gain,
                      call.on_cuda());
}

}  // namespace

bool is_broadcast(const Problem& problem) {
  auto is_even = [](const Band& band) {
    return band.sources() == 1 &&
           (band.transposed ? band.is_mean() || band.inputs == 1 : band.stays_inside());
  };
  return (keeps_size(problem) || std::ranges::all_of(problem.bands, is_even)) &&
         problem.epilogue == nullptr && problem.source.dtype() == problem.target.dtype();
}

Offer offer_broadcast(const Call& call, const Problem& problem) {
  std::optional<Choice> choice = choice_for(call, problem);
  if (!choice) return kNoVariant;
  if (!divides(problem)) return *choice;
  if (variant_of(call, division_of(call, problem)) == nullptr) return kNoVariant;
  choice->scratch_bytes = Arena::padded(problem.source);
  return *choice;
}

void run_broadcast(const Resampling& job) {
  const ConstTensorView& target = job.problem.target;
  ConstTensorView pixel = job.problem.source;
  if (divides(job.problem)) {
    const Pass division = division_of(job.call, job.problem);
    pixel = {job.scratch, pixel.dtype(), pixel.shape(), division.ends[kTarget].strides};
    run_pass(job.call, division, Buffer(), {job.problem.source, pixel});
  }
  repack(job.call, broadcast(pixel, target.shape()), target);
}

Offer offer_repacked(const Call& call, const Problem& problem) {
  const BatchChunks chunks(problem, Arena::padded(problem.source));
  const auto [source, target] = chunks[0];
  const ConstTensorView dense = dense_source(problem.between(source, target), nullptr);
  if (has_strides(source, dense.strides())) return "the source is dense, and in the target's order";
  if (problem.share_that_is_read() < 0.125) return "most of the source is never read";
  std::optional<Choice> choice = choice_for(call, problem);
  if (!choice) return kNoVariant;

  const Problem rest = problem.between(dense, target);
  const Estimate then = estimate_resampling(call, rest);
  choice->scratch_bytes =
      Arena::padded(dense) +
      (chunks.count() > 1 ? scratch_for_any_alignment(call, rest) : then.scratch_bytes);
  choice->work = traffic_of(problem, "chunks_uncached");
  choice->work.add(work_of_copy(source, dense), chunks.count());
  choice->work.add(then.work, chunks.count());
  return *choice;
}

void run_repacked(const Resampling& job) {
  BatchChunks(job.problem, Arena::padded(job.problem.source))
      .for_each(job.call, [&](const Problem& chunk) {
        const ConstTensorView dense = dense_source(chunk, job.scratch);
        Arena arena(job.scratch);
        arena.take(Arena::padded(dense));
        repack(job.call, chunk.source, dense);
        run_resampling_in(job.call, chunk.between(dense, chunk.target), arena.rest());
      });
}

}  // namespace halokern::detail
