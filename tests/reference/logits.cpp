#include "tests/reference/logits.h"

#include <cmath>
#include <numeric>

#include "tests/reference/interpolate.h"
#include "tests/reference/losses.h"

namespace halokern::reference {
namespace {

double sigmoid(double z) { return 1 / (1 + std::exp(-z)); }

// On one term of a loss, or on its slope, while the weights are at most 1.
double bound_of(const EnlargedLogits& in) {
  return 4 * in.error + epsilon(in.type) * static_cast<double>(16 + in.classes);
}

Expected sum_of(const EnlargedLogits& in, double sum, double terms) {
  return {sum, bound_of(in) * terms + 64 * epsilon(in.type) * std::abs(sum)};
}

std::vector<Expected> reduced(const EnlargedLogits& in, const Values& terms, Reduction reduction,
                              double divisor) {
  if (reduction != Reduction::None) {
    const auto sum = static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L));
    return {sum_of(in, sum / divisor, static_cast<double>(terms.size()) / divisor)};
  }
  std::vector<Expected> each;
  for (const double term : terms) each.push_back(sum_of(in, term, 1));
  return each;
}

std::vector<Expected> gradient_of(const EnlargedLogits& in, Values slopes, double divisor = 1) {
  if (divisor == 0) divisor = 1;  // then no pixel has a slope
  for (double& slope : slopes) slope /= divisor;
  std::vector<Expected> gradient = in.resized(slopes, /*backward=*/true);
  const std::vector<Expected> readers = in.resized(Values(slopes.size(), 1), /*backward=*/true);
  for (size_t i = 0; i < gradient.size(); ++i)
    gradient[i].tolerance += bound_of(in) * readers[i].value / divisor;
  return gradient;
}

// Where the sums of an enlarged logit's image and class start.
size_t sums_of(const EnlargedLogits& in, size_t i) { return 3 * (i / in.area); }

LossAndGradient overlap(const EnlargedLogits& in, const Values& p, const Values& t,
                        const Values& slopes) {
  std::vector<long double> sums(3 * in.shape[0] * in.classes);
  for (size_t i = 0; i < p.size(); ++i) {
    sums[sums_of(in, i)] += p[i];
    sums[sums_of(in, i) + 1] += p[i] * t[i];
    sums[sums_of(in, i) + 2] += t[i];
  }
  LossAndGradient result{{}, gradient_of(in, slopes)};
  for (const long double sum : sums)
    result.value.push_back(sum_of(in, static_cast<double>(sum), static_cast<double>(in.area)));
  return result;
}

}  // namespace

EnlargedLogits::EnlargedLogits(DType type, Values values, const Dims& input_shape,
                               const Dims& shape, LogitsResize resize)
    : type(type),
      input_shape(input_shape),
      shape(shape),
      pixel_shape{shape[0]},
      resize(std::move(resize)),
      classes(shape[1]) {
  for (int d = 2; d < shape.size(); ++d) {
    pixel_shape.push_back(shape[d]);
    area *= shape[d];
  }
  // A masked class would meet weights of 0, so masks are resized apart.
  Values masks(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    masks[i] = std::isinf(values[i]) ? 1 : 0;
    if (masks[i] == 1) values[i] = 0;
  }
  const std::vector<Expected> finite = resized(values, /*backward=*/false),
                              masked = resized(masks, /*backward=*/false);
  for (size_t i = 0; i < finite.size(); ++i) {
    error = std::max(error, finite[i].tolerance);
    z.push_back(masked[i].value > 0 ? -HUGE_VAL : finite[i].value);
    // A sum of a logit and a logarithm rounds too, even where the logit is a mere copy.
    error = std::max(error, epsilon(type) * std::abs(finite[i].value));
  }
}

std::vector<Expected> EnlargedLogits::resized(const Values& values, bool backward) const {
  const InterpolateOptions options{.mode = resize.mode,
                                   .align_corners = resize.align_corners,
                                   .modes = resize.modes,
                                   .window = resize.window};
  return interpolate(type, values, input_shape, shape, options, backward);
}

double EnlargedLogits::largest(int64_t pixel) const {
  double most = -HUGE_VAL;
  for (int64_t c = 0; c < classes; ++c) most = std::max(most, at(pixel, c));
  return most;
}

double EnlargedLogits::log_sum(int64_t pixel) const {
  const double most = largest(pixel);
  double sum = 0;
  for (int64_t c = 0; c < classes; ++c) sum += std::exp(at(pixel, c) - most);
  return most + std::log(sum);
}

LossAndGradient cross_entropy(const EnlargedLogits& in, const Values& labels, const Values& weights,
                              const InterpolateCrossEntropyOptions& options, const Values& g) {
  const double smoothing = options.label_smoothing;
  Values losses(labels.size()), slopes(in.z.size());
  double total_weight = 0;
  for (int64_t p = 0; p < in.pixel_count(); ++p) {
    const auto label = static_cast<int64_t>(labels[p]);
    if (label == options.ignore_index) continue;
    total_weight += weights[label];
    Values wanted;
    for (int64_t c = 0; c < in.classes; ++c) {
      wanted.push_back(weights[c] * (smoothing / static_cast<double>(in.classes) +
                                     (c == label ? 1 - smoothing : 0)));
    }
    const double log_sum = in.log_sum(p), all = std::accumulate(wanted.begin(), wanted.end(), 0.0);
    for (int64_t c = 0; c < in.classes; ++c) {
      if (wanted[c] != 0) losses[p] += wanted[c] * (log_sum - in.at(p, c));
      slopes[in.index(p, c)] =
          g[p % g.size()] * (all * std::exp(in.at(p, c) - log_sum) - wanted[c]);
    }
  }
  const double divisor = options.reduction == Reduction::Mean ? total_weight : 1;
  return {reduced(in, losses, options.reduction, divisor), gradient_of(in, slopes, divisor)};
}

LossAndGradient binary_loss(const EnlargedLogits& in, const Values& targets, const Values& weights,
                            const Values& pos_weights,
                            const InterpolateBceWithLogitsOptions& options, const Values& g) {
  const double gamma = options.focal_gamma;
  Values losses, slopes;
  for (size_t i = 0; i < in.z.size(); ++i) {
    const double z = in.z[i], t = targets[i];
    const LossResult plain = bce_with_logits(in.type, {z, t, weights[i], pos_weights[i]});
    const double miss = t * sigmoid(-z) + (1 - t) * sigmoid(z);
    const double of_miss = (1 - 2 * t) * sigmoid(z) * sigmoid(-z);
    double slope = std::pow(miss, gamma) * plain.input_gradient.value;
    if (gamma != 0 && of_miss != 0)
      slope += gamma * std::pow(miss, gamma) * (of_miss / miss) * plain.loss.value;
    losses.push_back(std::pow(miss, gamma) * plain.loss.value);
    slopes.push_back(g[i % g.size()] * slope);
  }
  const auto divisor = static_cast<double>(options.reduction == Reduction::Mean ? in.z.size() : 1);
  return {reduced(in, losses, options.reduction, divisor), gradient_of(in, slopes, divisor)};
}

LossAndGradient softmax_overlap(const EnlargedLogits& in, const Values& labels, double ignore_index,
                                const Values& g) {
  Values p(in.z.size()), t(p.size()), slopes(p.size());
  auto slope_at = [&](size_t i) { return g[sums_of(in, i)] + t[i] * g[sums_of(in, i) + 1]; };
  for (int64_t pixel = 0; pixel < in.pixel_count(); ++pixel) {
    if (labels[pixel] == ignore_index) continue;
    t[in.index(pixel, static_cast<int64_t>(labels[pixel]))] = 1;
    const double log_sum = in.log_sum(pixel);
    double mean = 0;
    for (int64_t c = 0; c < in.classes; ++c) {
      const size_t i = in.index(pixel, c);
      p[i] = std::exp(in.z[i] - log_sum);
      mean += p[i] * slope_at(i);
    }
    for (int64_t c = 0; c < in.classes; ++c) {
      const size_t i = in.index(pixel, c);
      slopes[i] = p[i] * (slope_at(i) - mean);
    }
  }
  return overlap(in, p, t, slopes);
}

LossAndGradient sigmoid_overlap(const EnlargedLogits& in, Values targets, double ignore_index,
                                const Values& g) {
  Values p, slopes;
  for (size_t i = 0; i < in.z.size(); ++i) {
    const bool is_ignored = targets[i] == ignore_index;
    if (is_ignored) targets[i] = 0;
    p.push_back(is_ignored ? 0 : sigmoid(in.z[i]));
    slopes.push_back(p[i] * sigmoid(-in.z[i]) *
                     (g[sums_of(in, i)] + targets[i] * g[sums_of(in, i) + 1]));
  }
  return overlap(in, p, targets, slopes);
}

}  // namespace halokern::reference
