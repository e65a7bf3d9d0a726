// A shared library with halokern inside.
#include <halokern/halokern.h>

extern "C" [[gnu::visibility("default")]] void halve_negatives(float* data, std::int64_t count) {
  const halokern::TensorView view(data, {count});
  halokern::leaky_relu(view, view, {0.5}, {.threads = 3});
}
