// Draws the picture in docs/interpolate.md: one column a mode, enlarging above and shrinking below.
// Usage: compare_modes modes.png
#include <halokern/halokern.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "picture.h"

namespace hk = halokern;

namespace {

constexpr int kCell = 120, kGap = 6;

// A square of a picture, viewed in place.
hk::TensorView square(Picture& picture, int x, int y, int side) {
  return {picture.at(x, y),
          {1, 3, side, side},
          hk::channels_last_strides({1, 3, picture.height, picture.width})};
}

// A few pixels with hard edges, which show blur and overshoot.
Picture blocks() {
  Picture picture(7, 7);
  for (int y = 0; y < 7; ++y) {
    for (int x = 0; x < 7; ++x) {
      const std::array colour = x == y           ? std::array{225, 200, 60}
                                : x > 3 && y < 3 ? std::array{210, 70, 70}
                                                 : std::array{50, 70, 130};
      std::ranges::copy(colour, picture.at(x, y));
    }
  }
  return picture;
}

// Rings that grow ever finer, which show aliasing as false rings.
Picture rings() {
  Picture picture(547, 547);
  for (int y = 0; y < 547; ++y) {
    for (int x = 0; x < 547; ++x)
      std::fill_n(picture.at(x, y), 3, std::lround(128 + 110 * std::cos((x * x + y * y) / 600.0)));
  }
  return picture;
}

}  // namespace

int main(int argc, char** argv) try {
  using enum hk::InterpolationMode;
  const std::vector<hk::InterpolateOptions> modes = {{Nearest},
                                                     {NearestExact},
                                                     {Area},
                                                     {Bilinear},
                                                     {Bicubic},
                                                     {.mode = Bilinear, .antialias = true},
                                                     {.mode = Bicubic, .antialias = true},
                                                     {.mode = Lanczos, .antialias = true}};
  Picture sheet(static_cast<int>(modes.size()) * (kCell + kGap) - kGap, 2 * kCell + kGap);
  std::ranges::fill(sheet.pixels, 255);

  Picture small = blocks();
  Picture large = rings();
  int x = 0;
  for (const hk::InterpolateOptions& mode : modes) {
    hk::interpolate(square(small, 0, 0, small.width), square(sheet, x, 0, kCell), mode);
    hk::interpolate(square(large, 0, 0, large.width), square(sheet, x, kCell + kGap, kCell), mode);
    x += kCell + kGap;
  }
  sheet.write_png(argc > 1 ? argv[1] : "modes.png");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
