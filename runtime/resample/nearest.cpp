#include "kernels.h"
#include "runtime/resample/resample.h"

namespace halokern::detail {
namespace {

struct Choice {
  Arrangement arrangement;
  const Variant* variant;
};

// Pixels with contiguous channels move in whole vectors, whatever their type.
std::optional<Choice> along_channels(const Call& call, const Problem& problem, int64_t size) {
  Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  const int64_t unit = call.on_cuda() ? 4 : 1;
  const int64_t pixel_bytes = problem.channels() * size;
  if (!pixels.is_fast()) return std::nullopt;

  const Need need{kernels::resample_nearest, bits_of_size(unit),
                  problem.shape_class(problem.channels())};
  const Variant* variant =
      call.find(need, call.on_cuda() ? "aligned_channels" : "channels", [&](const Variant& v) {
        const int64_t vector_bytes = v.knobs.lanes * unit;
        const auto lanes = static_cast<int>(divide_up(vector_bytes, size));
        return pixel_bytes >= vector_bytes &&
               (!call.on_cuda() || (pixels.has_whole_vectors(kSource, lanes) &&
                                    pixels.has_whole_vectors(kTarget, lanes)));
      });
  if (variant == nullptr) return std::nullopt;
  pixels.count_in(unit);
  return pixels.is_fast() ? std::optional(Choice{pixels, variant}) : std::nullopt;
}

Choice choose(const Call& call, const Problem& problem) {
  const auto size = static_cast<int64_t>(size_of(problem.source.dtype()));
  if (const std::optional<Choice> choice = along_channels(call, problem, size)) return *choice;

  if (const std::optional<Arrangement> rows = Arrangement::rows(problem, kMaxKernelIndex)) {
    const Need need{kernels::resample_nearest, bits_of_size(size),
                    problem.shape_class(rows->channels)};
    const Variant* variant = call.find(need, "aligned_rows", [&](const Variant& v) {
      return rows->has_whole_vectors(kTarget, v.knobs.lanes);
    });
    if (variant == nullptr) variant = call.find(need, "rows");
    if (variant != nullptr) return {*rows, variant};
  }
  return {Arrangement::pixels(problem, /*any_strides=*/true),
          &call.require({kernels::resample_nearest, bits_of_size(size)}, "strided")};
}

}  // namespace

void copy_nearest(Call& call, const Problem& problem) {
  const Choice choice = choose(call, problem);
  const Variant& variant = *choice.variant;
  const bool along_rows = variant.form.find("rows") != std::string_view::npos;
  const Need need{
      kernels::resample_nearest, variant.types,
      problem.shape_class(along_rows ? choice.arrangement.channels : problem.channels())};
  const auto channels = static_cast<int>(choice.arrangement.channels);
  const float offset = problem.filter().mode == InterpolationMode::NearestExact ? 0.5F : 0;
  call.share_work(problem.target.element_count(), variant.knobs);

  choice.arrangement.for_each_piece([&](Buffer& source, Buffer& target) {
    const int64_t row = int64_t{target.extent(0)} * (along_rows ? 1 : target.extent(1));
    const int rows_per_task = units_per_task(variant.knobs, row);
    const int planes = source.extent(3);
    Arguments arguments;
    arguments.add(rows_per_task, source, channels, planes, offset);

    std::array<int, 3> inputs{};
    std::array<float, 3> steps{};
    std::array<bool, 3> same{};
    for (int axis = 0; axis < 3; ++axis) {
      // An axis that is not resampled may stand for a loop over planes.
      inputs[axis] =
          along_rows ? source.extent(axis) / (axis == 0 ? channels : 1) : source.extent(axis + 1);
      steps[axis] = static_cast<float>(problem.bands[axis].step);
      same[axis] = problem.bands[axis].is_identity();
      arguments.add(inputs[axis], steps[axis], same[axis]);
    }
    call.launch(need, variant, arguments.add(target));
  });
}

}  // namespace halokern::detail
