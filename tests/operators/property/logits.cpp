// The operators on enlarged logits, as operators.cpp describes the other functions.
#include "tests/reference/logits.h"

#include <cmath>

#include "tests/operators/property/trial.h"

namespace halokern::property {
namespace {

using enum ErrorCode;
using enum DType;

// With one label ignored, and the others in range.
constexpr int64_t kIgnored = 1;

struct Logits {
  Logits(Trial& t, bool has_labels, bool enlarges = true)
      : type(t.float_type()), wide(type == F64 ? F64 : F32) {
    using enum InterpolationMode;
    if (enlarges) {
      resize.mode = t.one_in(32) ? Cubic : t.one_of({Linear, Linear, Nearest, NearestExact});
      resize.align_corners = t.one_in(resize.mode == Linear ? 3 : 32);
    }
    t.require(resize.mode == Linear || (resize.mode != Cubic && !resize.align_corners),
              InvalidArgument);

    const auto axes = static_cast<int>(t.one_in(32) ? t.one_of({0, 4}) : t.between(1, 3));
    t.require(axes >= 1 && axes <= 3, ShapeMismatch);
    from = to = {t.length(8), t.length(4)};
    pixels = {from[0]};
    t.require(!has_labels || from[1] > 0, ShapeMismatch);
    for (int axis = 2; axis < axes + 2; ++axis) {
      from.push_back(t.length(axes + 2));
      to.push_back(enlarges ? t.length(axes + 1) : from[axis]);
      pixels.push_back(to[axis]);
      t.require(from[axis] > 0 && to[axis] > 0, ShapeMismatch);
    }
  }

  // One of the result's own size changes nothing but the kernels.
  Dims any_via(Trial& t) const {
    return t.one_in(2) ? Dims() : Dims(std::vector(to.begin() + 2, to.end()));
  }
  Operand labels(Trial& t) const {
    return t.input(t.one_of({I64, U8, I16, I32}), pixels,
                   {0, std::max(0.0, static_cast<double>(from[1]) - 1)});
  }
  Operand masks(Trial& t) const { return t.input(t.one_of({F32, Bool, U8, F16, F64}), to, {0, 1}); }
  // A loss or its sums; or their gradient, and then the input's.
  std::array<Operand, 2> results(Trial& t, bool backward, const Dims& shape) const {
    const Operand value =
        backward ? t.input(wide, shape, {0.25, 0.5}) : t.output(wide, shape, Role::Output);
    return {value, backward ? t.output(type, from, Role::Output) : value};
  }
  reference::EnlargedLogits enlarged(const Operand& x) const {
    return {type, x.values, from, to, resize};
  }

  DType type, wide;
  LogitsResize resize;
  Dims from, to, pixels;
};

Reduction any_reduction(Trial& t) { return static_cast<Reduction>(t.between(0, 2)); }

// A forward has no gradient, and any will do for the reference.
Values gradient_in(const Operand& value) {
  return value.values.empty() ? Values(value.element_count() + 1) : value.values;
}

void expect(Trial& t, const std::string& row, bool backward, const Operand& result,
            const reference::LossAndGradient& expected) {
  t.expect("enlarged " + row + (backward ? ", gradient" : ""), result,
           backward ? expected.gradient : expected.value);
}

// A near tie may go either way, so the maxima stand for the labels.
void try_argmax(Trial& t) {
  const Logits l(t, /*has_labels=*/true);
  const Operand x = t.input(l.type, l.from);
  const Operand labels = t.output(t.one_of({I64, U8, I16, I32}), l.pixels, Role::Output),
                maxima = t.output(l.type, l.pixels, Role::Output);
  const InterpolateArgmaxOptions o{l.resize, l.any_via(t)};
  if (!t.call([&](const Context& c) { interpolate_argmax(x, labels, maxima, o, c); })) return;
  const reference::EnlargedLogits z = l.enlarged(x);
  t.expect_each("enlarged maxima", maxima,
                [&](int64_t p) { return Expected{z.largest(p), z.error}; });
}

void try_threshold(Trial& t) {
  const Logits l(t, /*has_labels=*/false);
  const double threshold = t.scalar(0.5);
  const Operand x = t.input(l.type, l.from), mask = t.output(Bool, l.to, Role::Output);
  const InterpolateThresholdOptions o{l.resize, threshold, l.any_via(t)};
  if (!t.call([&](const Context& c) { interpolate_threshold(x, mask, o, c); })) return;
  const reference::EnlargedLogits z = l.enlarged(x);
  t.expect_each("enlarged threshold", mask, [&](int64_t i) {
    const bool is_close = std::abs(z.z[i] - threshold) <= z.error;
    return Expected{z.z[i] > threshold ? 1.0 : 0.0, is_close ? 1.0 : 0.0};
  });
}

void try_cross_entropy(Trial& t) {
  const bool enlarges = t.one_in(2), backward = t.one_in(3);
  const Logits l(t, /*has_labels=*/true, enlarges);
  InterpolateCrossEntropyOptions o{l.resize, any_reduction(t), {},
                                   kIgnored, t.scalar(0.1),    t.one_in(4)};
  t.require(o.label_smoothing >= 0 && o.label_smoothing <= 1, InvalidArgument);
  const Operand x = t.input(l.type, l.from), target = l.labels(t);
  std::optional<Operand> weight, record;
  if (t.one_in(2)) o.weight = weight = t.input(l.wide, {l.from[1]}, {0.25, 1});
  if (backward) {
    record = t.input(l.wide, enlarges ? interpolate_cross_entropy_record_shape(l.pixels) : Dims{2});
    t.require(record->strides()[0] == 1, InvalidArgument);
  }
  const std::array out = l.results(t, backward, o.reduction == Reduction::None ? l.pixels : Dims());
  const CrossEntropyOptions own{o.reduction, o.weight, kIgnored, o.label_smoothing, o.check_range};
  const bool ran = t.call([&](const Context& c) {
    if (enlarges) {
      backward ? interpolate_cross_entropy_backward(out[0], x, target, *record, out[1], o, c)
               : interpolate_cross_entropy(x, target, out[0], {}, o, c);
    } else {
      backward ? cross_entropy_backward(out[0], x, target, *record, out[1], own, c)
               : cross_entropy(x, target, out[0], {}, own, c);
    }
  });
  // No forward wrote this record, so the gradient has no right value.
  if (!ran || backward) return;
  const Values weights = weight ? weight->values : Values(l.from[1], 1);
  expect(t, "cross entropy", backward, out[1],
         reference::cross_entropy(l.enlarged(x), target.values, weights, o, gradient_in(out[0])));
}

void try_binary_loss(Trial& t) {
  const Logits l(t, /*has_labels=*/false);
  const bool backward = t.one_in(2);
  InterpolateBceWithLogitsOptions o{
      l.resize, any_reduction(t), {}, {}, t.scalar(t.one_of({0.0, 2.0}))};
  t.require(o.focal_gamma >= 0 && std::isfinite(o.focal_gamma), InvalidArgument);
  const Operand x = t.input(l.type, l.from), target = l.masks(t);
  const Operand weight = t.operand(Role::BroadcastInput, F32, {l.to[l.to.size() - 1]}, {0.25, 1});
  const bool is_positive = t.one_in(2);
  (is_positive ? o.pos_weight : o.weight) = weight;
  const std::array out = l.results(t, backward, o.reduction == Reduction::None ? l.to : Dims());
  if (!t.call([&](const Context& c) {
        backward
            ? interpolate_binary_cross_entropy_with_logits_backward(out[0], x, target, out[1], o, c)
            : interpolate_binary_cross_entropy_with_logits(x, target, out[0], o, c);
      }))
    return;
  std::array<Values, 2> factors = {Values(target.values.size(), 1),
                                   Values(target.values.size(), 1)};
  for (int64_t i = 0; i < target.element_count(); ++i)
    factors[is_positive ? 1 : 0][i] = weight.at(i, l.to);
  expect(t, "binary loss", backward, out[1],
         reference::binary_loss(l.enlarged(x), target.values, factors[0], factors[1], o,
                                gradient_in(out[0])));
}

void try_overlap(Trial& t) {
  const bool backward = t.one_in(2), has_labels = t.one_in(2);
  const Logits l(t, has_labels, /*enlarges=*/!t.one_in(3));
  const InterpolateOverlapOptions o{l.resize, kIgnored, t.one_in(4)};
  const Operand x = t.input(l.type, l.from), target = has_labels ? l.labels(t) : l.masks(t);
  const std::array out = l.results(t, backward, {l.from[0], l.from[1], 3});
  if (!t.call([&](const Context& c) {
        backward ? interpolate_overlap_backward(out[0], x, target, out[1], o, c)
                 : interpolate_overlap(x, target, out[0], o, c);
      }))
    return;
  const Values g = gradient_in(out[0]);
  expect(t, "overlap", backward, out[1],
         has_labels ? reference::softmax_overlap(l.enlarged(x), target.values, kIgnored, g)
                    : reference::sigmoid_overlap(l.enlarged(x), target.values, kIgnored, g));
}

}  // namespace

void try_enlarged_logits(Trial& t) {
  t.one_of({try_argmax, try_threshold, try_cross_entropy, try_binary_loss, try_overlap})(t);
}

}  // namespace halokern::property
