// The plans for the kernel of generators/resample/direct.h.
#include "kernels/interpolate.h"
#include "runtime/planning/resample/costs.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

// With more channels than this, aligned vectors run along the channels rather than along rows.
constexpr int64_t kMostInterleavedIfAligned = 15;

// Each sum goes to one thread, which would leave most of a GPU idle.
bool has_few_long_sums(const Problem& problem) {
  const int64_t targets = problem.target.element_count();
  return targets < (1 << 18) && problem.work() >= 64 * targets;
}

const char* drawback_of(const Call& call, const Problem& problem, const Variant& variant) {
  if (problem.channels() <= kMostInterleavedIfAligned) return "there are few channels";
  if (!call.on_cuda() || problem.channels() > kMostInterleaved) return nullptr;
  if (has_few_long_sums(problem)) return "a few long sums would leave the GPU idle";
  if (problem.taps_of_a_target() > 110) return "a tile shares so many taps better";
  return variant.form.layout != Layout::Aligned ? "the pixels are not whole vectors" : nullptr;
}

Choice choice_of(const Problem& problem, const Arrangement& pixels, const Variant& variant,
                 std::string_view shapes) {
  Choice choice{pixels, &variant, shapes, tables_read_by(variant)};
  if (variant.target != Target::cuda) choice.nanoseconds = nanoseconds_of_direct(problem, choice);
  return choice;
}

}  // namespace

Offer offer_direct(const Call& call, const Problem& problem) {
  const Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (!pixels.is_fast()) return kNoPixels;
  if (!problem.has_few_taps()) return kManyTaps;

  // One kernel serves both directions, and they want different knobs.
  const Need need{kernels::resample_direct, problem.types(),
                  problem.expands() ? "growing" : "shrinking"};
  Form form{.layout = Layout::Aligned, .axes = pixels.axes, .epilogue = problem.epilogue};
  const Variant* variant = call.find(need, form, [&](const Variant& v) {
    return pixels.has_whole_vectors(kSource, v.knobs.lanes) &&
           pixels.has_whole_vectors(kTarget, v.knobs.lanes);
  });
  for (form.layout = Layout::Unaligned; form.axes <= 3 && variant == nullptr; ++form.axes) {
    variant = call.find(need, form,
                        [&](const Variant& v) { return problem.channels() >= v.knobs.lanes; });
  }
  if (variant == nullptr) return kNoVariant;
  const char* drawback = drawback_of(call, problem, *variant);
  return {choice_of(problem, pixels, *variant, need.shapes), drawback != nullptr ? 2.0 : 1.0,
          drawback};
}

Offer offer_strided(const Call& call, const Problem& problem) {
  const Variant* variant = call.find({kernels::resample_direct, problem.types()},
                                     {.layout = Layout::Strided, .epilogue = problem.epilogue});
  if (variant == nullptr) return kNoVariant;
  return choice_of(problem, Arrangement::pixels(problem, /*any_strides=*/true), *variant, "any");
}

void run_direct(const Resampling& job) {
  const Knobs& knobs = job.variant->knobs;
  const int64_t work_per_target = job.problem.work() / job.problem.target.element_count();
  const Scalars options = job.problem.scalars();
  job.arrangement.for_each_chunk([&](const Buffer& source, const Buffer& target) {
    const int64_t row = int64_t{target.extent(0)} * target.extent(1) * knobs.group;
    job.call.launch(kernels::resample_direct, *job.variant, job.shapes,
                    {.rows_per_task = units_per_task(knobs, row * work_per_target),
                     .source = &source,
                     .weights = job.weights.all(),
                     .options = &options,
                     .target = &target});
  });
}

}  // namespace halokern::detail
