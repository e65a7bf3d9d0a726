// Takes a photograph to a picture of labels, by the steps that surround a segmentation model.
// Usage: label_picture photograph.jpg labels.png
#include <halokern/halokern.h>

#include <algorithm>
#include <cstdio>

#include "picture.h"

namespace hk = halokern;

namespace {

// The model takes a square, and gives a logit for every fourth pixel of it.
constexpr std::int64_t kSide = 512, kStride = 4, kCells = kSide / kStride;

using Colour = std::array<std::uint8_t, 3>;
constexpr std::array<Colour, 7> kClasses = {{{25, 25, 25},
                                             {130, 130, 130},
                                             {230, 230, 230},
                                             {200, 70, 40},
                                             {205, 160, 120},
                                             {70, 130, 60},
                                             {70, 100, 170}}};
constexpr std::int64_t kClassCount = kClasses.size();

// In place of a network, a class scores by how near its colour is.
std::vector<float> run_model(const std::vector<float>& batch) {
  std::vector<float> logits;
  for (const Colour& colour : kClasses) {
    for (std::int64_t cell = 0; cell < kCells * kCells; ++cell) {
      const std::int64_t pixel = (cell / kCells * kSide + cell % kCells) * kStride;
      float distance = 0;
      for (int c = 0; c < 3; ++c) {
        const float gap = batch[c * kSide * kSide + pixel] - static_cast<float>(colour[c]) / 255;
        distance += gap * gap;
      }
      logits.push_back(-distance);
    }
  }
  return logits;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: label_picture photograph.jpg labels.png");
  Picture photograph = Picture::read(argv[1]);
  const std::int64_t height = photograph.height, width = photograph.width;

  // As for SAM, the longer side fills the square, and zeros pad the shorter one.
  const hk::PictureSize size = hk::fit_longer_side({height, width}, kSide);
  std::vector<float> batch(3 * kSide * kSide);
  hk::prepare_pictures({{.pixels = {photograph.at(0, 0), {height, width, 3}}, .canvas = size}},
                       {batch.data(), {1, 3, kSide, kSide}},
                       {hk::InterpolationMode::Bilinear, hk::ResizeLike::Torchvision});

  const std::vector<float> logits = run_model(batch);

  // The logits grow to the square, lose the padding and grow to the photograph, all unstored.
  std::vector<std::uint8_t> labels(height * width);
  hk::interpolate_argmax({logits.data(), {1, kClassCount, kCells, kCells}},
                         {labels.data(), {1, height, width}}, {},
                         {.via = {kSide, kSide}, .crop = {0, size.height, 0, size.width}});

  for (size_t i = 0; i < labels.size(); ++i)
    std::ranges::copy(kClasses.at(labels[i]), &photograph.pixels[3 * i]);
  photograph.write_png(argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
