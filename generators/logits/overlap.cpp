#include "generators/logits/operators.h"
#include "generators/logits/softmax.h"
#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// The slope of the loss at p, from the gradient of the sums, which is (3, c, n).
class Slopes {
 public:
  Slopes(Enlarged& e, const ImageParam& grad_sums) {
    auto of_sum = [&](int sum) {
      return e.fetch(grad_sums(sum, min(e.site.c, grad_sums.dim(1).max()), e.site.n));
    };
    of_p_ = of_sum(0);
    of_product_ = of_sum(1);
  }

  Expr at(const Expr& t) const { return math::multiply_add(t, of_product_, of_p_); }
  Expr at_one_hot(const Expr& is_label) const {
    return select(is_label, of_product_ + of_p_, of_p_);
  }

 private:
  Expr of_p_, of_product_;
};

}  // namespace

void softmax(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ImageParam grad_sums = s.in.strided(spec.compute_type(), 3, "grad_sums");
  Expr has_gradient = s.in.scalar(Bool(), "has_gradient");
  Expr label = s.fetch(labels), presence = s.presence(), zero = math::constant(s.logit, 0);
  s.likely = !has_gradient;

  enum { kSum, kOfSlopes, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s, state[kLargest]);
  Expr slope = presence * Slopes(s, grad_sums).at_one_hot(s.site.c == label);
  state = Tuple(step.add(state[kSum], presence),
                select(has_gradient, step.add(state[kOfSlopes], slope), zero), step.largest);

  Expr log_sum = state[kLargest] + log_of_sum(state[kSum]);
  s.define(Tuple(select(label == Labels::kOutOfRange, math::nan(zero), log_sum), label,
                 state[kOfSlopes] / state[kSum]));
}

void softmax_overlap(PlaneSums& sums, const Spec& spec) {
  Expr log_sum = sums.fetch(sums.site.read(sums.in.strided(spec.compute_type(), 4, "log_sums")));
  Expr label = sums.fetch(sums.site.read(sums.in.strided(Int(32), 4, "labels")));
  Expr p = select(label == Labels::kIgnored, 0, probability(sums.logit, log_sum));
  Expr is_label = sums.fetch(sums.site.c) == label;
  sums.define({p, select(is_label, p, 0), cast(p.type(), is_label)});
}

void softmax_overlap_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const ImageParam log_sums = g.in.strided(type, 4, "log_sums"),
                   labels = g.in.strided(Int(32), 4, "labels"),
                   mean_slopes = g.in.strided(type, 4, "mean_slopes"),
                   grad_sums = g.in.strided(type, 3, "grad_sums");
  auto of_pixel = [&](const ImageParam& list) { return g.fetch(g.site.read(list)); };
  Expr label = of_pixel(labels), p = probability(g.logit, of_pixel(log_sums));
  Expr slope = Slopes(g, grad_sums).at_one_hot(g.fetch(g.site.c) == label);
  g.define(p * (slope - of_pixel(mean_slopes)), label >= 0);
}

void sigmoid_overlap(PlaneSums& sums, const Spec& spec) {
  Expr t = sums.fetch(Numbers(sums.in.group("truth"), spec, "truth"));
  Expr p = math::Logistic(sums.logit).sigmoid();
  sums.define({p, p * t, t});
}

void sigmoid_overlap_gradient(LogitGradient& g, const Spec& spec) {
  Expr t = g.fetch(Numbers(g.in.group("truth"), spec, "truth"));
  const ImageParam grad_sums = g.in.strided(spec.compute_type(), 3, "grad_sums");
  g.define(math::Logistic(g.logit).slope() * Slopes(g, grad_sums).at(t));
}

}  // namespace halokern::gen
