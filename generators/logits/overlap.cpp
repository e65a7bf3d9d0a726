#include "generators/logits/operators.h"
#include "generators/logits/softmax.h"
#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// The slope of the loss at p, from the gradient of the sums, which is (3, c, n).
Expr slope_at_p(const ImageParam& grad_sums, const Site& at, const Expr& t) {
  Expr c = min(at.c, grad_sums.dim(1).max());
  return math::multiply_add(t, grad_sums(1, c, at.n), grad_sums(0, c, at.n));
}

Expr one_hot(const Spec& spec, const Site& at, const Expr& label) {
  Expr one = cast(spec.compute_type(), 1);
  return select(at.c == label, one, 0);
}

}  // namespace

void softmax(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ImageParam grad_sums = s.in.strided(spec.compute_type(), 3, "grad_sums");
  Expr has_gradient = s.in.scalar(Bool(), "has_gradient");
  Expr label = s.once_a_pixel(labels.at(s.site)), zero = math::constant(s.logit, 0);

  enum { kSum, kOfSlopes, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s.logit, state[kLargest]);
  Expr slope = slope_at_p(grad_sums, s.site, one_hot(spec, s.site, label));
  state = Tuple(step.add(state[kSum], zero + 1),
                only_if(has_gradient, step.add(state[kOfSlopes], slope), zero), step.largest);

  Expr log_sum = state[kLargest] + log_of_sum(state[kSum]);
  s.define(Tuple(select(label == Labels::kOutOfRange, math::nan(zero), log_sum), label,
                 state[kOfSlopes] / state[kSum]));
}

void softmax_overlap(PlaneSums& sums, const Spec& spec) {
  Expr log_sum = sums.site.read(sums.in.strided(spec.compute_type(), 4, "log_sums"));
  Expr label = sums.site.read(sums.in.strided(Int(32), 4, "labels"));
  Expr p = select(label == Labels::kIgnored, 0, probability(sums.logit, log_sum));
  sums.define({p, select(sums.site.c == label, p, 0), one_hot(spec, sums.site, label)});
}

void softmax_overlap_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const ImageParam log_sums = g.in.strided(type, 4, "log_sums"),
                   labels = g.in.strided(Int(32), 4, "labels"),
                   mean_slopes = g.in.strided(type, 4, "mean_slopes"),
                   grad_sums = g.in.strided(type, 3, "grad_sums");
  auto of_pixel = [&](const ImageParam& list) { return g.once_a_pixel(g.site.read(list)); };
  Expr label = of_pixel(labels), p = probability(g.logit, of_pixel(log_sums));
  Expr slope = slope_at_p(grad_sums, g.site, one_hot(spec, g.site, label));
  g.define(spec, select(label >= 0, p * (slope - of_pixel(mean_slopes)), 0));
}

void sigmoid_overlap(PlaneSums& sums, const Spec& spec) {
  Expr t = Numbers(sums.in.group("truth"), spec, "truth").at(sums.site);
  Expr p = math::Logistic(sums.logit).sigmoid();
  sums.define({p, p * t, t});
}

void sigmoid_overlap_gradient(LogitGradient& g, const Spec& spec) {
  Expr t = Numbers(g.in.group("truth"), spec, "truth").at(g.site);
  const ImageParam grad_sums = g.in.strided(spec.compute_type(), 3, "grad_sums");
  g.define(spec, math::Logistic(g.logit).slope() * slope_at_p(grad_sums, g.site, t));
}

}  // namespace halokern::gen
