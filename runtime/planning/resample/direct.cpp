// The plans for the kernel of generators/resample/direct.h.
#include "kernels/interpolate.h"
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
  if (!call.on_cuda()) return nullptr;
  if (problem.channels() <= kMostInterleavedIfAligned) return "there are few channels";
  if (problem.channels() > kMostInterleaved) return nullptr;
  if (has_few_long_sums(problem)) return "a few long sums would leave the GPU idle";
  if (problem.taps_of_a_target() > 110) return "a tile shares so many taps better";
  return variant.form.layout != Layout::Aligned ? "the pixels are not whole vectors" : nullptr;
}

// A whole block of pixels is computed, even where the target has fewer.
Work work_of_blocks(const Problem& problem, const Knobs& k) {
  const auto& [x, y, z] = problem.bands;
  const int64_t targets = problem.target.element_count();
  const int64_t rows =
      targets / problem.channels() / x.targets() / y.targets() * divide_up(y.targets(), k.group);
  Work work = traffic_of(problem, "direct_uncached");
  work.tasks = rows;
  if (k.lanes == 1) {
    work.add("strided_element", targets);
    work.add("strided_tap", targets, problem.taps_of_a_target());
    return work;
  }
  const int64_t blocks =
      rows * divide_up(x.targets(), k.group_x) * divide_up(problem.channels(), k.lanes);
  const int64_t lines = y.taps(k.group) * z.taps();
  work.add("direct_row", rows);
  work.add("direct_block", blocks);
  work.add("direct_window", blocks, lines, x.taps(k.group_x));
  work.add("direct_element", blocks, k.lanes, k.group_x, k.group);
  work.add("direct_load", blocks, k.lanes, lines, x.taps(k.group_x));
  work.add("direct_tap", blocks, k.lanes, k.group_x, k.group, y.taps(), z.taps());
  return work;
}

Choice choice_of(const Problem& problem, const Arrangement& pixels, const Variant& variant,
                 std::string_view shapes) {
  Choice choice{pixels, &variant, shapes, tables_read_by(variant)};
  if (variant.target != Target::cuda) choice.work = work_of_blocks(problem, variant.knobs);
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
