// A tensor that owns its memory, in one of the layouts that callers bring.
#pragma once

#include <random>

#include "tests/reference/numbers.h"
#include "tests/support/memory.h"

namespace halokern::support {

using reference::Values;

enum class Layout {
  Contiguous,
  ChannelsLast,
  Misaligned,    // contiguous, one element past an aligned address
  PaddedRows,    // rows are aligned, with gaps between them
  ChannelSlice,  // some channels of a larger tensor
  ChannelsLastSlice,
  EveryOther,
  Reversed,    // all strides negative
  Transposed,  // column-major
};

class Tensor : public TensorView {
 public:
  // Every byte starts as poison, which is NaN in the float types.
  Tensor(Device device, DType type, const Dims& shape, Layout layout = Layout::Contiguous);
  Tensor(Device device, DType type, const Dims& shape, const Values& values,
         Layout layout = Layout::Contiguous);

  // In row-major order. read() throws if a byte outside the view has been written.
  void write(const Values& values) const;
  Values read() const;

 private:
  struct Placement;
  Tensor(const Placement& placement, Device device, DType type, const Dims& shape);
  std::vector<int64_t> offsets_in_memory() const;

  Memory memory_;
};

int64_t element_count(const Dims& shape);
// Where each element lies, in row-major order.
std::vector<int64_t> byte_offsets(DType type, const Dims& shape, const Dims& strides,
                                  int64_t origin = 0);
// Uniform in [low, high), as `type` stores them.
Values random_values(std::mt19937_64& random, DType type, int64_t count, double low, double high);

}  // namespace halokern::support
