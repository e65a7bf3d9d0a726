// The plan for the kernel of generators/resample/nearest.h.
#include "kernels/resample.h"
#include "runtime/resample/plans.h"

namespace halokern::detail {
namespace {

// Pixels with contiguous channels move in whole vectors, whatever their type.
std::optional<Choice> along_channels(const Call& call, const Problem& problem) {
  Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (!pixels.is_fast()) return std::nullopt;

  const auto size = static_cast<int64_t>(size_of(problem.source.dtype()));
  const int unit = call.on_cuda() ? 4 : 1;
  const Need need{kernels::resample_nearest, bits_of_size(unit),
                  problem.shape_class(problem.channels())};
  const Form form{call.on_cuda() ? Layout::AlignedChannels : Layout::Channels};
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
  const std::optional<Arrangement> rows = Arrangement::rows(problem, kMaxKernelIndex);
  if (!rows) return std::nullopt;
  const Need need{kernels::resample_nearest, bits, problem.shape_class(rows->channels)};
  const Variant* variant = call.find(need, {Layout::AlignedRows}, [&](const Variant& v) {
    return rows->has_whole_vectors(kTarget, v.knobs.lanes);
  });
  if (variant == nullptr) variant = call.find(need, {Layout::Rows});
  return variant != nullptr ? std::optional(Choice{*rows, variant, need.shapes}) : std::nullopt;
}

}  // namespace

Offer offer_copy(const Call& call, const Problem& problem) {
  if (!problem.copies_bits()) return "it is for the forward of the nearest modes";
  if (std::ranges::any_of(problem.bands, &Band::origin))
    return "an axis does not start at its edge";

  const Types bits = bits_of_size(size_of(problem.source.dtype()));
  if (const std::optional<Choice> choice = along_channels(call, problem)) return *choice;
  if (const std::optional<Choice> choice = along_rows(call, problem, bits)) return *choice;
  const Need need{kernels::resample_nearest, bits, problem.shape_class(problem.channels())};
  const Variant* variant = call.find(need, {Layout::Strided});
  if (variant == nullptr) return kNoVariant;
  return Choice{Arrangement::pixels(problem, /*any_strides=*/true), variant, need.shapes};
}

void run_copy(const Job& job) {
  const Layout layout = job.variant->form.layout;
  const int x = layout == Layout::Rows || layout == Layout::AlignedRows ? 0 : 1;
  const auto channels = static_cast<int>(job.arrangement.channels);
  const std::array<Band, 3>& bands = job.problem.bands;

  job.arrangement.for_each_piece([&](const Buffer& source, const Buffer& target) {
    const int64_t row = int64_t{target.extent(0)} * (x == 0 ? 1 : target.extent(1));
    job.call.launch(
        kernels::resample_nearest, *job.variant, job.shapes,
        {.rows_per_task = units_per_task(job.variant->knobs, row),
         .source = &source,
         .channels = channels,
         .planes = source.extent(3),
         // An axis that is not resampled may stand for a loop over planes.
         .inputs =
             PerAxis<int>{source.extent(x) / channels, source.extent(x + 1), source.extent(x + 2)},
         .step = per_axis([&](int axis) { return static_cast<float>(bands[axis].step); }),
         .phase = per_axis([&](int axis) { return static_cast<float>(bands[axis].phase); }),
         .is_identity = per_axis([&](int axis) { return bands[axis].is_identity; }),
         .target = &target});
  });
}

}  // namespace halokern::detail
