// The plans for the kernel of generators/resample/direct.h.
#include "kernels/interpolate.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

// A whole block of pixels is computed, even where the target has fewer.
Work work_of_blocks(const Problem& problem, const Variant& variant) {
  const Knobs& k = variant.knobs;
  const auto& [x, y, z] = problem.bands;
  const int64_t targets = problem.target.element_count();
  const int64_t rows =
      targets / problem.channels() / x.targets() / y.targets() * divide_up(y.targets(), k.group);
  Work work = traffic_of(problem, "direct_uncached");
  work.tasks = rows;
  const int64_t lines = y.taps(k.group) * z.taps();
  const bool on_cuda = variant.target == Target::cuda;
  const bool is_strided = variant.form.layout == Layout::Strided;
  // Nothing asks for its sources ahead, which a reduction has more of.
  if (!on_cuda && !problem.expands()) work.add("direct_reduced", work.count("direct_uncached"));
  if (on_cuda) {
    work.add(is_strided ? Term("strided") : Term("direct"));
    work.add(is_strided ? Term("strided_step") : Term("direct_step"), lines,
             divide_up(x.taps(k.group_x), k.unroll_x));
  }
  if (is_strided) {
    // A GPU's threads run along the channels.
    auto is_apart = [&](int side) {
      return on_cuda && std::abs(stride_along(problem.view(side), problem.channel_axis)) > 1;
    };
    work.add("strided_distant", targets, problem.taps_of_a_target(), is_apart(kSource));
    work.add("strided_distant_store", targets, is_apart(kTarget));
    work.add("strided_element", targets);
    // A CPU passes quickly over the rows of a gradient that no output reads.
    const double reached =
        on_cuda ? 1 : y.opposite().share_that_is_read() * z.opposite().share_that_is_read();
    work.add("strided_tap", targets, problem.taps_of_a_target(), reached);
    return work;
  }
  // Several images may share a block's weights.
  const int64_t blocks = divide_up(rows, k.planes) * divide_up(x.targets(), k.group_x) *
                         divide_up(problem.channels(), k.lanes);
  const int lanes = k.lanes * k.planes;
  work.add("direct_row", rows);
  work.add("direct_block", blocks);
  work.add("direct_window", blocks, lines, x.taps(k.group_x));
  work.add("direct_load", blocks, lanes, lines, x.taps(k.group_x));
  if (on_cuda && k.lanes == 1)
    work.add("direct_single_load", blocks, lanes, lines, x.taps(k.group_x));
  work.add("direct_tap", blocks, lanes, k.group_x, k.group, y.taps(), z.taps());
  return work;
}

std::optional<Choice> in_vectors(const Call& call, const Problem& problem) {
  const Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (!pixels.is_fast() || !problem.has_few_taps()) return std::nullopt;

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
  return variant != nullptr ? std::optional(Choice{pixels, variant, need.shapes}) : std::nullopt;
}

}  // namespace

Offer offer_direct(const Call& call, const Problem& problem) {
  std::optional<Choice> choice = in_vectors(call, problem);
  if (!choice) {
    choice = {Arrangement::pixels(problem, /*any_strides=*/true),
              call.find({kernels::resample_direct, problem.types()},
                        {.layout = Layout::Strided, .epilogue = problem.epilogue})};
  }
  if (choice->variant == nullptr) return kNoVariant;
  choice->tables = tables_read_by(*choice->variant);
  choice->work = work_of_blocks(problem, *choice->variant);
  return *choice;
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
