#include "generators/full_size/formulas.h"

#include "generators/logits/class_weights.h"
#include "generators/numerics/in_passing.h"

namespace halokern::gen::full_size {

using namespace Halide;

namespace {

Expr label_of(Tile& t) {
  const Labels labels(t.in.group("labels"));
  return t.fetch(labels.at(t.site), labels.likely());
}

}  // namespace

PixelTerms cross_entropy(Tile& t, const Spec& spec) {
  Expr label = label_of(t);
  const ClassWeights weights(t.in.group("classes"), spec, t.classes);
  const ImageParam losses = t.in.strided(spec.compute_type(), 4, "losses");
  Expr is_unreduced = t.in.scalar(Bool(), "is_unreduced");

  const Tile::Softmax softmax = t.softmax(nullptr);
  Expr gaps = t.sum_over_classes(!weights.are_sharp(), [&](const Expr& c) {
    return math::times(weights.of(c), softmax.largest - t.logit(c));
  });
  const PixelEntropy pixel(weights, label, softmax.sum, softmax.largest - t.logit(max(label, 0)),
                           gaps);
  Expr loss = t.fetch(pixel.loss, {weights.are_plain()});
  return {t.fetch(stored_in_passing(is_unreduced, t.site.read(losses), loss, loss)), pixel.weight};
}

Tile::OfClass cross_entropy_gradient(Tile& t, const Spec& spec) {
  const Type type = spec.compute_type();
  Expr label = label_of(t);
  const ClassWeights weights(t.in.group("classes"), spec, t.classes);
  const ImageParam grad_output = t.in.strided(type, 4, "grad_output"),
                   total_weight = t.in.dense(type, 1, "total_weight");
  Expr is_mean = t.in.scalar(Bool(), "is_mean");
  t.likely = weights.are_sharp();

  const Tile::Softmax softmax = t.softmax(nullptr);
  Expr scale = t.site.read(grad_output) * only_if(is_mean, 1 / total_weight(0), cast(type, 1));
  Expr of_label = scale * weights.kept() * weights.of(label), of_each = scale * weights.spread();
  Expr of_exp =
      math::multiply_add(of_each, weights.total(), of_label) * inverse_of_sum(softmax.sum, label);

  enum { kLabel, kLargest, kOfExp, kOfLabel, kOfEach };
  const std::vector<Expr> k = t.keep({label, softmax.largest, of_exp, -of_label, -of_each});
  return [=, &t](const Expr& c) {
    Expr sharp = select(c == k[kLabel], k[kOfLabel], 0);
    Expr minus_wanted =
        select(weights.are_sharp(), sharp, math::multiply_add(k[kOfEach], weights.of(c), sharp));
    Expr slope = math::multiply_add(t.exp(c, k[kLargest]), k[kOfExp], minus_wanted);
    return select(k[kLabel] == Labels::kIgnored, 0, slope);
  };
}

ClassTerms overlap(Tile& t, const Spec& /*spec*/) {
  Expr label = label_of(t);
  const Tile::Softmax softmax = t.softmax(nullptr);
  enum { kLabel, kLargest, kInverseSum };
  const std::vector<Expr> k = t.keep({select(t.is_inside, label, Labels::kIgnored), softmax.largest,
                                      inverse_of_sum(softmax.sum, label)});
  return [=, &t](const Expr& c) {
    Expr p = t.exp(c, k[kLargest]) * k[kInverseSum];
    return std::vector<Term>{{k[kLabel] != Labels::kIgnored, p},
                             {k[kLabel] == c, p},
                             {k[kLabel] == c, math::constant(p, 1)},
                             {k[kLabel] == Labels::kOutOfRange, math::nan(p)}};
  };
}

// A logit's gradient is p times how far the loss's slope at its p lies above the mean slope.
Tile::OfClass overlap_gradient(Tile& t, const Spec& spec) {
  Expr label = label_of(t);
  const ImageParam grad_sums = t.in.strided(spec.compute_type(), 3, "grad_sums");
  auto slope_of = [=, &t](int sum, const Expr& c) {
    return grad_sums(sum, Gather::as_index(c), t.site.n);
  };

  const Tile::Softmax softmax = t.softmax([&](const Expr& c) { return slope_of(0, c); });
  Expr inverse_sum = inverse_of_sum(softmax.sum, label), own = max(label, 0);
  Expr mean_slope =
      math::multiply_add(t.exp(own, softmax.largest), slope_of(1, own), softmax.weighted_sum) *
      inverse_sum;

  enum { kLabel, kLargest, kInverseSum, kMeanSlope, kOfLabel };
  const std::vector<Expr> k =
      t.keep({label, softmax.largest, inverse_sum, mean_slope, slope_of(1, own)});
  return [=, &t](const Expr& c) {
    Expr p = t.exp(c, k[kLargest]) * k[kInverseSum];
    Expr slope = slope_of(0, c) + select(c == k[kLabel], k[kOfLabel], 0);
    return select(k[kLabel] == Labels::kIgnored, 0, p * (slope - k[kMeanSlope]));
  };
}

}  // namespace halokern::gen::full_size
