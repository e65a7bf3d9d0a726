#include <bit>
#include <cmath>

#include "runtime/core/chunks.h"
#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

Axis Axis::part(int64_t skipped, int64_t length) const {
  Axis part = *this;
  part.place += skipped;
  part.first += is_flipped ? -skipped : skipped;
  part.count = length;
  return part;
}

int64_t Axis::taps(const Filter& filter) const {
  if (!filter.antialiases()) return filter.picks() ? 1 : 2;
  if (inputs == outputs) return 1;
  const int64_t width = 2 * int64_t{filter.radius};
  return std::min(inputs, std::max(width, divide_up(width * inputs, outputs)));
}

Axis::Range Axis::reach(const Filter& filter) const {
  const int64_t lowest = is_flipped ? first - count + 1 : first;
  if (inputs == outputs && filter.antialiases()) return {lowest, lowest + count};
  const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
  const double support = filter.antialiases() ? filter.radius * std::max(step, 1.0) : 1;
  auto edge = [&](int64_t output, double distance) {
    const double at = std::floor((static_cast<double>(output) + 0.5) * step + distance + 0.5);
    return std::clamp<int64_t>(static_cast<int64_t>(at), 0, inputs);
  };
  return {edge(lowest, -support - 1), edge(lowest + count - 1, support + 1)};
}

AxisRecord Axis::record(const Preparation& job, int start, int alignment, int run) const {
  auto narrow = [](int64_t value) { return static_cast<int>(value); };
  return {.table = {start, narrow(round_up(count, kTableAlignment)),
                    narrow(round_up(taps(job.filter) + alignment - 1, run) / 2),
                    job.has_short_weights && inputs == outputs ? kFewestTorchvisionBits : bits},
          .inputs = narrow(inputs),
          .outputs = narrow(outputs),
          .first = narrow(first),
          .direction = is_flipped ? -1 : 1,
          .count = narrow(count),
          .alignment = alignment,
          .is_vertical = is_vertical ? 1 : 0,
          .pick = pick};
}

void Image::find_strips(const ConstTensorView& pixels, std::span<const int> channels) {
  static constexpr std::array kInOrder = {0, 1, 2, 3};
  if (channels.empty()) channels = std::span(kInOrder).first(pixels.shape()[2]);
  const int64_t step = pixels.shape()[1] > 1 ? pixels.strides()[1] : kMostChannels;
  auto offset_of = [&](int channel) { return channel * stride_along(pixels, 2); };
  const auto [lowest, highest] = std::ranges::minmax(channels, {}, offset_of);
  const int64_t planes = offset_of(highest) - offset_of(lowest) + 1;
  auto add = [&](int channel, int64_t count) {
    strips.push_back({static_cast<const std::uint8_t*>(pixels.data()) + offset_of(channel),
                      stride_along(pixels, 0), step, static_cast<int>(count)});
  };
  if (planes <= kMostChannels) add(lowest, planes);
  for (size_t c = 0; c < channels.size(); ++c) {
    const size_t twin = std::ranges::find(channels, channels[c]) - channels.begin();
    if (planes <= kMostChannels) {
      sources[c] = {0, static_cast<int>(offset_of(channels[c]) - offset_of(lowest))};
    } else if (twin < c) {
      sources[c] = sources[twin];
    } else {
      sources[c] = {strips.size(), 0};
      add(channels[c], 1);
    }
  }
}

TensorView as_patches(const TensorView& batch) {
  const Dims &shape = batch.shape(), &strides = batch.strides();
  return {batch.data(),
          batch.dtype(),
          {shape[0], shape[1], 1, shape[2], shape[3]},
          {strides[0], strides[1], 0, strides[2], strides[3]},
          batch.device()};
}

Preparation Preparation::of_one(Image image, const TensorView& levels) const {
  const PictureSize size{levels.shape()[2], levels.shape()[3]};
  image.frame = {0, size, size};
  return {call, as_patches(levels), filter, has_short_weights, 1, {image}};
}

Scale::Scale(double whole)
    : leading(
          std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(whole)) & ~0xffU)),
      rest(static_cast<float>(whole - leading)) {}

PicturesTablesArguments table_arguments(std::span<const AxisRecord> axes, const Buffer& records,
                                        const Buffer& scratch) {
  int pitch = 0, pairs = 0;
  unsigned outputs = 0;
  for (const AxisRecord& axis : axes) {
    pitch = std::max(pitch, axis.table.pitch);
    pairs = std::max(pairs, axis.table.pairs);
    outputs = std::max<unsigned>(outputs, axis.outputs);
  }
  // Nearest crosses a power of two in at most three rounds.
  const int rounds = 3 * (static_cast<int>(std::bit_width(outputs)) + 1);
  return {.most_outputs = pitch,
          .most_pairs = pairs,
          .records = &records,
          .rounds = rounds,
          .axes = static_cast<int>(axes.size()),
          .target = &scratch};
}

}  // namespace halokern::detail::pictures
