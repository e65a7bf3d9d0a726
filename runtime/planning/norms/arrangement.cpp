#include "runtime/planning/norms/arrangement.h"

#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

constexpr int64_t kMostColumns = 1'000'000, kMostPixels = 1'000'000'000, kMostPlanes = 20'000'000;
constexpr int64_t kLongestFolded = 1024;

}  // namespace

Arrangement::Arrangement(const Call& call, Grouping grouping, const ConstTensorView& result,
                         const ConstTensorView& input)
    : grouping(grouping),
      images(input.shape()[0]),
      channels(input.shape()[1]),
      plane(input.element_count() / (images * channels)),
      runs(images * channels),
      pixels(plane) {
  if (!holds(result)) {
    const Dims last = channels_last_strides(input.shape());
    has_channels_last = has_strides(result, last) || has_strides(input, last);
  }
  // Folding pays once the partial sums, which it multiplies, are few beside the batch.
  const bool folds = grouping.spans_the_batch && !has_channels_last &&
                     plane <= std::min(kLongestFolded, 4 * images) &&
                     channels * plane <= kMostColumns;
  if (has_channels_last || folds) {
    layout = Layout::Channels;
    fold = folds ? plane : 1;
    period = channels * fold;
    runs = separate_images();
    pixels = elements() / (runs * period);
  }

  auto limit = [&](int64_t count, int64_t most, const char* what) {
    if (count > most)
      call.fail(ErrorCode::LimitExceeded, "input may have ", most, what, ", got ", input.shape());
  };
  limit(channels, kMostColumns, " channels");
  limit(images * plane, kMostPixels, " elements in a channel");
  limit(runs * period, kMostPlanes, " planes");
}

Dims Arrangement::strides(const Dims& shape) const {
  return has_channels_last ? channels_last_strides(shape) : contiguous_strides(shape);
}

bool Arrangement::holds(const ConstTensorView& tensor) const {
  return has_strides(tensor, strides(tensor.shape()));
}

}  // namespace halokern::detail
