// The plan that copies bits: with the kernel of generators/resample/nearest.h, or as a broadcast.
#include "kernels/interpolate.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

// The kernel works out PyTorch's indices by itself, and reads any others from their tables.
Form form_of(const Problem& problem, Layout layout) {
  const Filter* filter = problem.bands[0].filter;
  return {.layout = layout,
          .filter = filter->window == Filter::Window::Rounding ? filter : nullptr};
}

// Pixels with contiguous channels move in whole vectors, whatever their type.
std::optional<Choice> along_channels(const Call& call, const Problem& problem) {
  Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (!pixels.is_fast()) return std::nullopt;

  const auto size = static_cast<int64_t>(size_of(problem.source.dtype()));
  const int unit = call.on_cuda() ? 4 : 1;
  const Need need{kernels::resample_nearest, bits_of_size(unit),
                  problem.shape_class(problem.channels())};
  const Form form = form_of(problem, call.on_cuda() ? Layout::AlignedChannels : Layout::Channels);
  const Variant* variant = call.find(need, form, [&](const Variant& v) {
    const int64_t vector_bytes = v.knobs.lanes * unit;
    const auto lanes = static_cast<int>(divide_up(vector_bytes, size));
    return problem.channels() * size >= vector_bytes &&
           (!call.on_cuda() ||
            (pixels.has_whole_vectors(kSource, lanes) && pixels.has_whole_vectors(kTarget, lanes)));
  });
  if (variant == nullptr) return std::nullopt;
  pixels.count_in(unit);
  return pixels.is_fast() ? std::optional(Choice{pixels, variant, need.shapes}) : std::nullopt;
}

std::optional<Choice> along_rows(const Call& call, const Problem& problem, const Types& bits) {
  // A GPU's thread shares its indices among planes, so signals must count as planes and not as
  // rows.
  std::optional<Arrangement> rows =
      Arrangement::rows(problem, kMaxKernelIndex, /*least_axes=*/call.on_cuda() ? 2 : 1);
  if (!rows) rows = Arrangement::strided_rows(problem);
  if (!rows || rows->stride(kTarget, 0) != 1 || rows->stride(kSource, 0) < 0) return std::nullopt;
  const Need need{kernels::resample_nearest, bits, problem.shape_class(rows->channels)};
  const Variant* variant =
      call.find(need, form_of(problem, Layout::AlignedRows),
                [&](const Variant& v) { return rows->has_whole_vectors(kTarget, v.knobs.lanes); });
  Form signals = form_of(problem, Layout::Rows);
  signals.axes = 1;
  if (variant == nullptr && problem.source.rank() == problem.channel_axis + 2)
    variant = call.find(need, signals);
  if (variant == nullptr) variant = call.find(need, form_of(problem, Layout::Rows));
  return variant != nullptr ? std::optional(Choice{*rows, variant, need.shapes}) : std::nullopt;
}

std::optional<Choice> with_any_strides(const Call& call, const Problem& problem,
                                       const Types& bits) {
  const Need need{kernels::resample_nearest, bits, problem.shape_class(problem.channels())};
  const Variant* variant = call.find(need, form_of(problem, Layout::Strided));
  if (variant == nullptr) return std::nullopt;
  return Choice{Arrangement::pixels(problem, /*any_strides=*/true), variant, need.shapes};
}

Work work_of_picks(const Problem& problem, const Choice& choice) {
  const Form& form = choice.variant->form;
  const int64_t targets = problem.target.element_count();
  Work work = traffic_of(problem, "nearest_uncached");
  if (form.runs_along_channels()) {
    work.add("nearest_pixel", targets / problem.channels());
    work.add("nearest_byte", targets, size_of(problem.target.dtype()));
  } else {
    work.add("nearest_row", targets / choice.arrangement.extent(kTarget, 0));
    work.add(form.layout == Layout::Strided ? Term("nearest_strided") : Term("nearest_element"),
             targets / (form.layout == Layout::AlignedRows ? 2 : 1));
  }
  return work;
}

}  // namespace

Offer offer_copy(const Call& call, const Problem& problem) {
  if (is_broadcast(problem)) return offer_broadcast(call, problem);
  if (!problem.copies_bits()) return "the call is more than a copy";

  const Types bits = bits_of_size(size_of(problem.source.dtype()));
  std::optional<Choice> choice = along_channels(call, problem);
  if (!choice) choice = along_rows(call, problem, bits);
  if (!choice) choice = with_any_strides(call, problem, bits);
  if (!choice) return kNoVariant;
  if (choice->variant->form.filter != nullptr)
    choice->tables = {.axes = 3, .has_indices_alone = true};
  choice->work = work_of_picks(problem, *choice);
  return *choice;
}

void run_copy(const Resampling& job) {
  if (is_broadcast(job.problem)) return run_broadcast(job);
  const Layout layout = job.variant->form.layout;
  const int x = layout == Layout::Rows || layout == Layout::AlignedRows ? 0 : 1;
  const auto channels = static_cast<int>(job.arrangement.channels);
  const std::array<Band, 3>& bands = job.problem.bands;

  job.arrangement.for_each_chunk([&](const Buffer& source, const Buffer& target) {
    const int64_t row = x == 0 ? std::min(target.extent(0), job.variant->knobs.segment)
                               : int64_t{target.extent(0)} * target.extent(1);
    job.call.launch(
        kernels::resample_nearest, *job.variant, job.shapes,
        {.rows_per_task = units_per_task(job.variant->knobs, row),
         .source = &source,
         .channels = channels,
         .pixel_stride = channels * source.stride(0),
         .planes = source.extent(3),
         // An axis that is not resampled may stand for a loop over planes.
         .inputs =
             PerAxis<int>{source.extent(x) / channels, source.extent(x + 1), source.extent(x + 2)},
         .step = per_axis([&](int axis) { return static_cast<float>(bands[axis].step); }),
         .phase = per_axis([&](int axis) { return static_cast<float>(bands[axis].phase); }),
         .is_identity = per_axis([&](int axis) { return bands[axis].is_identity; }),
         .horizontal_table = job.weights.of_axis(0),
         .vertical_table = job.weights.of_axis(1),
         .depth_table = job.weights.of_axis(2),
         .target = &target});
  });
}

}  // namespace halokern::detail
