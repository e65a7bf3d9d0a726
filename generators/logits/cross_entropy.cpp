#include "generators/logits/class_weights.h"
#include "generators/logits/formulas.h"

namespace halokern::gen {

using namespace Halide;

void cross_entropy(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ClassWeights weights(s.in.group("classes"), spec, labels.classes);
  Expr label = s.fetch(labels), presence = s.presence(), zero = math::constant(s.logit, 0);
  Expr class_weight = s.fetch(weights.of(s.site.c) * presence);
  s.likely = {weights.are_sharp()};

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
  s.define(
      Tuple(pixel.loss, state[kLargest], stored_inverse_of_sum(state[kSum], label), pixel.weight));
}

void cross_entropy_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const Labels labels(g.in.group("labels"));
  const ClassWeights weights(g.in.group("classes"), spec, labels.classes);
  const StoredSoftmax softmax(g, spec);
  const ImageParam grad_output = g.in.strided(type, 4, "grad_output"),
                   total_weight = g.in.dense(type, 1, "total_weight");
  Expr is_mean = g.in.scalar(Bool(), "is_mean"), is_reduced = g.in.scalar(Bool(), "is_reduced");
  g.likely = {weights.are_plain() && is_reduced};

  Expr label = g.fetch(labels.unchecked_at(g.site), labels.likely());
  Expr share = only_if(is_mean, 1 / total_weight(0), cast(type, 1));
  Expr scale = select(is_reduced, g.fetch(grad_output(0, 0, 0, 0) * share),
                      g.fetch(g.site.read(grad_output)));
  Expr kept = g.fetch(scale * weights.of(label), {weights.are_equal()});
  auto if_smoothed = [&](const Expr& smoothed, const Expr& sharp) {
    return select(weights.are_sharp(), sharp, smoothed);
  };
  Expr of_label = if_smoothed(kept * weights.kept(), kept), of_each = scale * weights.spread();
  Expr of_exp =
      if_smoothed(math::multiply_add(of_each, g.fetch(weights.total()), of_label), of_label) *
      softmax.inverse_sum;

  Expr one_hot = select(g.fetch(g.site.c) == label, -of_label, 0);
  Expr minus_wanted =
      if_smoothed(math::multiply_add(of_each, g.fetch(-weights.of(g.site.c)), one_hot), one_hot);
  g.define(math::multiply_add(relative_exp(g.logit, softmax.largest), of_exp, minus_wanted),
           !softmax.is_ignored());
}

}  // namespace halokern::gen
