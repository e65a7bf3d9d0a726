#include "tests/support/tensor.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace halokern::support {
namespace {

constexpr std::byte kPoison{0xff};

Dims strides_of(Dims shape, Layout layout) {
  const int last = shape.size() - 1;
  const bool has_channels = last >= 1;
  if (has_channels && layout == Layout::PaddedRows) shape[last] = shape[last] / 16 * 16 + 16;
  if (has_channels && (layout == Layout::ChannelSlice || layout == Layout::ChannelsLastSlice))
    shape[1] += 16;
  if (has_channels && (layout == Layout::ChannelsLast || layout == Layout::ChannelsLastSlice)) {
    return channels_last_strides(shape);
  }
  Dims strides = contiguous_strides(shape);
  for (int axis = 0; axis <= last; ++axis) {
    if (layout == Layout::EveryOther) strides[axis] *= 2;
    if (layout == Layout::Reversed) strides[axis] *= -1;
    if (layout == Layout::Transposed)
      strides[axis] = axis == 0 ? 1 : strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

}  // namespace

struct Tensor::Placement {
  Placement(Device device, DType type, const Dims& shape, Layout layout)
      : strides(strides_of(shape, layout)) {
    int64_t first = layout == Layout::Misaligned ? 1 : 0;
    int64_t after = 1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      (strides[axis] < 0 ? first : after) +=
          std::abs(strides[axis]) * std::max<int64_t>(shape[axis] - 1, 0);
    }
    // In turn, so that overruns in both directions meet a guard page.
    static std::atomic<unsigned> count = 0;
    const bool at_end = std::minstd_rand(++count * 7919)() % 64 < 32;
    memory.emplace(device, (first + after) * size_of(type), at_end);
    memory->fill(kPoison);
    data = memory->data() + first * size_of(type);
  }

  Dims strides;
  std::optional<Memory> memory;
  std::byte* data;
};

Tensor::Tensor(const Placement& placement, Device device, DType type, const Dims& shape)
    : TensorView(placement.data, type, shape, placement.strides, device),
      memory_(placement.memory.value()) {}

Tensor::Tensor(Device device, DType type, const Dims& shape, Layout layout)
    : Tensor(Placement(device, type, shape, layout), device, type, shape) {}

Tensor::Tensor(Device device, DType type, const Dims& shape, const Values& values, Layout layout)
    : Tensor(device, type, shape, layout) {
  write(values);
}

std::vector<int64_t> Tensor::offsets_in_memory() const {
  return byte_offsets(dtype(), shape(), strides(),
                      static_cast<std::byte*>(data()) - memory_.data());
}

void Tensor::write(const Values& values) const {
  std::vector<std::byte> bytes(memory_.size(), kPoison);
  size_t next = 0;
  for (const int64_t offset : offsets_in_memory())
    reference::encode(dtype(), values.at(next++), &bytes[offset]);
  memory_.write(0, bytes.data(), bytes.size());
}

Values Tensor::read() const {
  std::vector<std::byte> bytes(memory_.size());
  memory_.read(0, bytes.data(), bytes.size());
  Values values;
  values.reserve(element_count());
  for (const int64_t offset : offsets_in_memory()) {
    values.push_back(reference::decode(dtype(), &bytes[offset]));
    std::fill_n(&bytes[offset], size_of(dtype()), kPoison);
  }
  if (std::ranges::any_of(bytes, [](std::byte byte) { return byte != kPoison; })) {
    throw std::runtime_error("a byte outside the view was written");
  }
  return values;
}

int64_t element_count(const Dims& shape) {
  return ConstTensorView(nullptr, DType::U8, shape).element_count();
}

std::vector<int64_t> byte_offsets(DType type, const Dims& shape, const Dims& strides,
                                  int64_t origin) {
  std::vector<int64_t> offsets = {origin};
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t step = strides[axis] * static_cast<int64_t>(size_of(type));
    std::vector<int64_t> finer;
    finer.reserve(offsets.size() * shape[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < shape[axis]; ++i) finer.push_back(offset + i * step);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Values random_values(std::mt19937_64& random, DType type, int64_t count, double low, double high) {
  Values values(count);
  for (double& value : values) {
    value = reference::rounded(type,
                               low + (high - low) * 0x1p-53 * static_cast<double>(random() >> 11));
  }
  return values;
}

}  // namespace halokern::support
