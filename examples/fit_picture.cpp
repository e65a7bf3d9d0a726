// Fits a small latent image to a picture by gradient descent, through this model:
//   latent -> leaky_relu -> interpolate -> rrelu -> interpolate_like -> hardtanh -> cross entropy
// Usage: fit_picture [picture.png [learned.png]]
#include <halokern/halokern.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "float_tensor.h"
#include "picture.h"

namespace hk = halokern;

namespace {

constexpr int kSteps = 200;
constexpr int kLatentScale = 4;
constexpr int kLongestSide = 1024;

Picture draw_sunset() {
  Picture picture(512, 384);
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      const bool hill = y > 270 + 30 * std::sin(x / 60.0) + 10 * std::sin(x / 17.0);
      const bool sun = std::hypot(x - 330, y - 190) < 70;
      const std::array colour = hill  ? std::array{20, 150 - y / 4, 70}
                                : sun ? std::array{255, 230, 120}
                                      : std::array{60 + y / 2, 50 + y / 4, 160 - y / 4};
      std::ranges::copy(colour, picture.at(x, y));
    }
  }
  return picture;
}

// The pixels as a tensor (1, 3, height, width), whose memory is channels-last.
hk::TensorView view_of(Picture& picture) {
  const hk::Dims shape = {1, 3, picture.height, picture.width};
  return {picture.pixels.data(), shape, hk::channels_last_strides(shape)};
}

Picture within_longest_side(Picture picture) {
  const double factor = static_cast<double>(kLongestSide) / std::max(picture.width, picture.height);
  if (factor >= 1) return picture;
  Picture smaller(std::max(1, static_cast<int>(picture.width * factor)),
                  std::max(1, static_cast<int>(picture.height * factor)));
  hk::interpolate(view_of(picture), view_of(smaller),
                  {.mode = hk::InterpolationMode::Lanczos, .antialias = true});
  return smaller;
}

class Model {
 public:
  Model(const hk::Dims& shape, hk::Device device)
      : latent({1, 3, (shape[2] - 1) / kLatentScale + 1, (shape[3] - 1) / kLatentScale + 1},
               device),
        latent_gradient(latent.shape(), device),
        target(shape, device),
        output(shape, device),
        loss({}, device),
        activated_(latent.shape(), device),
        middle_(hk::interpolate_shape(latent.shape(), {}, doubling_), device),
        noise_(middle_.shape(), device),
        gradient_(shape, device),
        one_({}, device) {
    one_.write({1});
  }

  void forward(bool training) {
    rrelu_ = {.training = training, .seed = 7, .offset = rrelu_.offset + 1};
    hk::leaky_relu(latent, activated_, leaky_);
    hk::interpolate(activated_, middle_, doubling_);
    hk::rrelu(middle_, middle_, noise_, rrelu_);
    hk::interpolate_like(middle_, target, output, bilinear_);
    hk::hardtanh(output, output, probabilities_);
    hk::binary_cross_entropy(output, target, loss);
  }

  // Gradients overwrite the activations that are no longer needed.
  void backward() {
    hk::binary_cross_entropy_backward(one_, output, target, gradient_);
    hk::hardtanh_backward_from_result(gradient_, output, gradient_, probabilities_);
    hk::interpolate_like_backward(gradient_, target, middle_, bilinear_);
    hk::rrelu_backward_from_result(middle_, middle_, noise_, middle_, rrelu_);
    hk::interpolate_backward(middle_, activated_, doubling_);
    hk::leaky_relu_backward(activated_, latent, latent_gradient, leaky_);
  }

 private:
  hk::LeakyReluOptions leaky_{.negative_slope = 0.2};
  hk::InterpolateOptions doubling_{.mode = hk::InterpolationMode::Bicubic, .scale_factor = {2}};
  hk::RReluOptions rrelu_;
  hk::InterpolateOptions bilinear_{.mode = hk::InterpolationMode::Bilinear};
  hk::HardtanhOptions probabilities_{.min_val = 0.01, .max_val = 0.99};

 public:
  FloatTensor latent, latent_gradient, target, output, loss;

 private:
  FloatTensor activated_, middle_, noise_, gradient_, one_;
};

// Each value moves a shrinking step against the sign of its gradient. The latent is small, so the
// host does it.
void descend(const FloatTensor& latent, const FloatTensor& gradient, int step) {
  const float rate = 0.02F * std::pow(0.98F, static_cast<float>(step));
  std::vector<float> values = latent.read();
  const std::vector<float> slopes = gradient.read();
  for (size_t i = 0; i < values.size(); ++i)
    values[i] -= slopes[i] == 0 ? 0 : std::copysign(rate, slopes[i]);
  latent.write(values);
}

void fit(Picture& picture, hk::Device device) {
  Model model(view_of(picture).shape(), device);
  const size_t plane = picture.pixels.size() / 3;
  auto planar = [&](size_t interleaved) { return interleaved % 3 * plane + interleaved / 3; };
  std::vector<float> values(picture.pixels.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[planar(i)] = static_cast<float>(picture.pixels[i]) / 255;
  model.target.write(values);
  model.latent.write(std::vector(model.latent.element_count(), 0.5F));

  std::printf("Fitting a %d x %d picture with a latent of 1/%d its size, on the %s\n",
              picture.width, picture.height, kLatentScale * kLatentScale,
              device == hk::Device::cpu() ? "CPU" : "GPU");
  for (int step = 0; step < kSteps; ++step) {
    const auto start = std::chrono::steady_clock::now();
    model.forward(/*training=*/true);
    model.backward();
    const float loss = model.loss.read()[0];  // this waits for the GPU
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    descend(model.latent, model.latent_gradient, step);
    if (step < 50 ? step % 10 == 0 : step % 50 == 49)
      std::printf("step %3d  loss %.5f  %7.3f ms\n", step + 1, loss, time.count());
  }

  model.forward(/*training=*/false);
  values = model.output.read();
  for (size_t i = 0; i < values.size(); ++i)
    picture.pixels[i] = static_cast<std::uint8_t>(std::lround(255 * values[planar(i)]));
}

}  // namespace

int main(int argc, char** argv) try {
  Picture picture = argc > 1 ? within_longest_side(Picture::read(argv[1])) : draw_sunset();
  const char* path = argc > 2 ? argv[2] : "learned.png";
  fit(picture, FloatTensor::best_device());
  picture.write_png(path);
  std::printf("Wrote %s\n", path);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
