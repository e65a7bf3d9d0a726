// What the arguments of a kernel are made of. Each kernel takes a struct with named fields; see
// compiler/emit/arguments.h.
#pragma once

#include <type_traits>

#include "abi/form.h"
#include "runtime/core/buffer.h"
#include "runtime/core/numbers.h"
#include "runtime/core/short_list.h"

namespace halokern::detail {

// A field that cannot be left out.
template <class T>
struct Given {
  Given(const T& value) : value(value) {}
  // The wrapper counts in 64 bits, and has cut the call into chunks that fit 32.
  template <class Count,
            class = std::enable_if_t<std::is_same_v<T, int> && std::is_same_v<Count, int64_t>>>
  Given(Count count) : value(static_cast<int>(count)) {}

  T value;
};

template <class T>
struct PerAxis {
  T x, y, z;
};

template <class Function>
auto per_axis(Function of_axis) {
  return PerAxis<decltype(of_axis(0))>{of_axis(0), of_axis(1), of_axis(2)};
}

// Along the row, the rows, the slices, the planes and the images.
struct Place {
  int x, y, z, c, n;
};

// A number in a formula or an epilogue, under the name that the generator gave it.
struct Option {
  const char* name;
  double value;
};
using Options = ShortList<Option, kMostOptions>;

// Options as a kernel reads them: in the compute type of its tensors.
class Scalars {
 public:
  Scalars(DType type, const Options& options);

  const void* address_of(std::string_view name) const;

 private:
  Options options_;
  bool is_wide_;
  std::array<float, kMostOptions> narrow_{};
};

}  // namespace halokern::detail
