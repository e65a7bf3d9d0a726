// The smallest user: strict C++17, and one call.
#include <halokern/halokern.h>

int main() {
  float x = -4;
  const halokern::TensorView view(&x, {1});
  halokern::leaky_relu(view, view, {0.5});
  return x == -2 ? 0 : 1;
}
