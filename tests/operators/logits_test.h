// Draws the operands of the operators on logits, and holds their results to the reference.
#pragma once

#include "kernels/logits.h"
#include "tests/operators/interpolate_test.h"
#include "tests/reference/logits.h"

namespace halokern::test {

namespace kernels = detail::kernels;

inline constexpr std::array kLabelTypes = {U8, I16, I32, I64};
inline constexpr int64_t kIgnored = 255;
inline constexpr std::array kNumberTypes = {F16, BF16, F32, F64, U8, Bool};

struct Logits : reference::EnlargedLogits {
  Logits(const Tensor& x, const Dims& shape, const LogitsResize& resize)
      : EnlargedLogits(x.dtype(), x.read(), x.shape(), shape, resize),
        x(x),
        wide(detail::compute_type(x.dtype())) {}

  Tensor x;
  DType wide;
};

class LogitsTest : public BackendTest {
 protected:
  Layout any_layout() {
    return between(0, 3) == 0 ? one_of(kLayouts)
                              : one_of(std::array{Layout::Contiguous, Layout::ChannelsLast});
  }
  Layout any_pixel_layout() {
    return pixel_layout_.value_or(between(0, 3) == 0 ? one_of(kLayouts) : Layout::Contiguous);
  }

  Logits draw(DType type) {
    const int64_t axes = one_of(std::array{1, 2, 2, 2, 3});
    Dims small = {between(1, 2), one_of(std::array{1, 2, 2, 3, 5, 8, 19})}, large = small;
    LogitsResize resize{one_of(std::array{Linear, Linear, Linear, Nearest, NearestExact})};
    const int64_t kind = between(0, 6);
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t length = between(1, axis == axes - 3  ? 10
                                        : axis < axes - 1 ? 5
                                        : axes == 3       ? 9
                                                          : 70);
      small.push_back(length);
      large.push_back(one_of(std::array{length * between(1, 4), between(1, 4 * length + 9),
                                        between(1, 4 * length + 9), between(1, length)}));
      if (kind == 0) resize.modes.push_back(one_of(std::array{Linear, Nearest, NearestExact}));
      const auto end = static_cast<double>(length);
      if (kind == 1) resize.window.push_back({0.375, end - 0.25});
      if (kind == 3) resize.window.push_back({0.4 * end, 0.55 * end});
    }
    resize.align_corners = kind == 2 && resize.mode == Linear;
    return draw(type, small, large, resize, any_layout());
  }

  // Some are huge, and some have a masked class.
  Logits draw(DType type, const Dims& small, const Dims& large, const LogitsResize& resize,
              Layout layout) {
    const double reach = one_of(std::array{4.0, 4.0, 1e4});
    const int64_t count = support::element_count(small), plane = count / (small[0] * small[1]);
    Values values = support::random_values(generator(), type, count, -reach, reach);
    if (small[1] > 2 && between(0, 2) == 0)
      std::fill_n(values.begin() + between(0, 1) * plane, plane, -HUGE_VAL);
    return {Tensor(device(), type, small, values, layout), large, resize};
  }

  void check_argmax(const Logits& in, DType label_type) {
    const Tensor labels = empty(label_type, in.pixel_shape, any_pixel_layout()),
                 maxima = empty(in.x.dtype(), in.pixel_shape, any_pixel_layout());
    interpolate_argmax(in.x, labels, maxima, {in.resize});
    const Values found = labels.read();
    for (int64_t p = 0; p < in.pixel_count(); ++p) {
      ASSERT_TRUE(found[p] >= 0 && found[p] < static_cast<double>(in.classes));
      ASSERT_GE(in.at(p, static_cast<int64_t>(found[p])), in.largest(p) - 2 * in.error);
    }
    ASSERT_TRUE(matches(
        maxima, each(maxima, [&](int64_t p) { return Expected{in.largest(p), in.error}; })));
  }

  void check_threshold(const Logits& in, Layout layout) {
    const Tensor mask = empty(Bool, in.shape, layout);
    interpolate_threshold(in.x, mask, {in.resize, 0.5});
    const Values found = mask.read();
    for (size_t k = 0; k < found.size(); ++k) {
      if (std::abs(in.z[k] - 0.5) <= in.error) continue;
      ASSERT_EQ(found[k], in.z[k] > 0.5 ? 1 : 0) << detail::concat(in.x.shape(), " to ", in.shape);
    }
  }

  // A masked class is nobody's label.
  Tensor draw_labels(const Logits& in) {
    Values labels;
    for (int64_t p = 0; p < in.pixel_count(); ++p) {
      const int64_t c = between(0, in.classes - 1);
      labels.push_back(
          static_cast<double>(std::isinf(in.at(p, c)) || between(0, 5) == 0 ? kIgnored : c));
    }
    return {device(), one_of(kLabelTypes), in.pixel_shape, labels, any_pixel_layout()};
  }

  Tensor draw_numbers(const Dims& shape) {
    const DType type = one_of(kNumberTypes);
    Values values = support::random_values(generator(), F64, support::element_count(shape), 0, 1);
    for (double& value : values) value = type > F64 || value < 0.25 ? std::round(value) : value;
    return {device(), type, shape, values, any_layout()};
  }

  // Gives its value at every element.
  Values draw_factor(const Logits& in, std::optional<Tensor>& factor) {
    const int64_t kind = between(0, 2);
    if (kind == 0) return Values(in.z.size(), 1);
    Dims of_classes = {in.classes};
    while (of_classes.size() < in.shape.size() - 1) of_classes.push_back(1);
    factor = draw_numbers(kind == 1 ? of_classes : in.shape);
    Values given = factor->read(), each;
    for (size_t i = 0; i < in.z.size(); ++i)
      each.push_back(given[kind == 1 ? i / in.area % in.classes : i]);
    return each;
  }

  // A loss or its sums, their gradient, and the input's.
  std::array<Tensor, 3> results_for(const Logits& in, const Dims& shape) {
    return {empty(in.wide, shape, any_pixel_layout()),
            random(in.wide, shape, 0.25, 0.5, any_pixel_layout()),
            empty(in.type, in.x.shape(), gradient_layout_.value_or(any_layout()))};
  }

  void check_cross_entropy(const Logits& in, bool enlarges = true) {
    InterpolateCrossEntropyOptions o{
        in.resize,         one_of(kReductions), {}, kIgnored, one_of(std::array{0.0, 0.0, 0.25}),
        between(0, 3) == 0};
    const Tensor weight = random(in.wide, {in.classes}, 0.25, 1, any_pixel_layout());
    if (between(0, 1) == 0) o.weight = weight;
    const Tensor target = draw_labels(in),
                 record = empty(in.wide, interpolate_cross_entropy_record_shape(in.pixel_shape));
    const auto [loss, g, dx] =
        results_for(in, o.reduction == Reduction::None ? in.pixel_shape : Dims());
    if (enlarges) {
      interpolate_cross_entropy(in.x, target, loss, record, o);
      interpolate_cross_entropy_backward(g, in.x, target, record, dx, o);
    } else {
      const CrossEntropyOptions own{o.reduction, o.weight, kIgnored, o.label_smoothing,
                                    o.check_range};
      const Tensor totals = empty(in.wide, {2});
      cross_entropy(in.x, target, loss, totals, own);
      cross_entropy_backward(g, in.x, target, totals, dx, own);
    }
    const Values weights = o.weight ? weight.read() : Values(in.classes, 1);
    expect(loss, dx, reference::cross_entropy(in, target.read(), weights, o, g.read()));
  }

  void check_binary_loss(const Logits& in) {
    std::optional<Tensor> weight, pos_weight;
    const Values weights = draw_factor(in, weight), pos_weights = draw_factor(in, pos_weight);
    const InterpolateBceWithLogitsOptions o{in.resize, one_of(kReductions), weight, pos_weight,
                                            one_of(std::array{0.0, 0.0, 2.0, 0.5})};
    const Tensor target = draw_numbers(in.shape);
    const auto [loss, g, dx] = results_for(in, o.reduction == Reduction::None ? in.shape : Dims());
    interpolate_binary_cross_entropy_with_logits(in.x, target, loss, o);
    interpolate_binary_cross_entropy_with_logits_backward(g, in.x, target, dx, o);
    expect(loss, dx, reference::binary_loss(in, target.read(), weights, pos_weights, o, g.read()));
  }

  void check_overlap(const Logits& in, bool of_labels) {
    const int64_t ignored = of_labels || between(0, 1) == 0 ? kIgnored : 1;
    const InterpolateOverlapOptions o{in.resize, ignored, between(0, 3) == 0};
    const Tensor target = of_labels ? draw_labels(in) : draw_numbers(in.shape);
    const auto [sums, g, dx] = results_for(in, {in.shape[0], in.classes, 3});
    interpolate_overlap(in.x, target, sums, o);
    interpolate_overlap_backward(g, in.x, target, dx, o);
    expect(sums, dx,
           of_labels ? reference::softmax_overlap(in, target.read(), kIgnored, g.read())
                     : reference::sigmoid_overlap(in, target.read(), static_cast<double>(ignored),
                                                  g.read()));
  }

  static void expect(const Tensor& value, const Tensor& gradient,
                     const reference::LossAndGradient& expected) {
    EXPECT_TRUE(matches(value, expected.value));
    EXPECT_TRUE(matches(gradient, expected.gradient));
  }

  // Each check is also given the number of its round through the four types.
  void check_draws(const std::vector<const detail::Kernel*>& kernels, int count,
                   const std::function<void(const Logits&, int round)>& check) {
    cover(kernels, [&](const auto& /*forced*/) {
      for (int i = 0; i < count && !HasFailure(); ++i) {
        const Logits in = draw(kFloatTypes[i % 4]);
        SCOPED_TRACE(detail::concat(i, ": ", in.type, " ", in.x.shape(), " to ", in.shape));
        detail::Overrides overrides = *detail::ScopedOverrides::current();
        if (between(0, 7) == 0) overrides.plan = "strided";
        const detail::ScopedOverrides scope(overrides);
        check(in, i / 4);
      }
    });
  }

  std::optional<Layout> gradient_layout_, pixel_layout_;  // or else any
};

}  // namespace halokern::test
