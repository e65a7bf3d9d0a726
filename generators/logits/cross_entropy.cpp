#include "generators/logits/class_weights.h"
#include "generators/logits/formulas.h"

namespace halokern::gen {

using namespace Halide;

void cross_entropy(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ClassWeights weights(s.in.group("classes"), spec, labels.classes);
  Expr label = s.fetch(labels), presence = s.presence(), zero = math::constant(s.logit, 0);
  Expr class_weight = s.fetch(weights.of(s.site.c) * presence);
  s.likely = weights.are_sharp();

  // For smoothing, `kGaps` weighs how far each class so far lies below the largest.
  enum { kSum, kOfLabel, kGaps, kWeights, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s, state[kLargest]);
  auto pick = [&](const Expr& found) { return select(s.site.c == label, s.logit, found); };
  auto if_smoothed = [&](const Expr& sum, const Expr& term) {
    return select(weights.are_sharp(), zero,
                  s.fold(sum, [&](const Expr& so_far) { return so_far + term; }));
  };
  Expr widened = state[kGaps] + math::times(state[kWeights], step.largest - state[kLargest]);
  state = Tuple(step.add(state[kSum], presence), s.fold(state[kOfLabel], pick),
                if_smoothed(widened, math::times(class_weight, step.largest - s.logit)),
                if_smoothed(state[kWeights], class_weight), step.largest);

  const PixelEntropy pixel(weights, label, state[kSum], state[kLargest] - state[kOfLabel],
                           state[kGaps]);
  s.define(Tuple(pixel.loss, state[kLargest], inverse_of_sum(state[kSum], label), pixel.weight));
}

void cross_entropy_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const Labels labels(g.in.group("labels"));
  const ClassWeights weights(g.in.group("classes"), spec, labels.classes);
  const StoredSoftmax softmax(g, spec);
  const ImageParam grad_output = g.in.strided(type, 4, "grad_output"),
                   total_weight = g.in.dense(type, 1, "total_weight");
  Expr is_mean = g.in.scalar(Bool(), "is_mean");

  Expr label = g.fetch(labels);
  Expr share = g.fetch(only_if(is_mean, 1 / total_weight(0), cast(type, 1)));
  Expr scale = g.fetch(g.site.read(grad_output) * share);
  Expr of_label = g.fetch(scale * weights.kept() * weights.of(label), {weights.are_equal()});
  Expr of_each = scale * weights.spread();
  Expr of_exp =
      math::multiply_add(of_each, g.fetch(weights.total()), of_label) * softmax.inverse_sum;

  Expr minus_wanted = math::multiply_add(of_each, g.fetch(-weights.of(g.site.c)),
                                         select(g.fetch(g.site.c) == label, -of_label, 0));
  g.define(math::multiply_add(relative_exp(g.logit, softmax.largest), of_exp, minus_wanted),
           label != Labels::kIgnored);
}

}  // namespace halokern::gen
