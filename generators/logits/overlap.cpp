#include "generators/logits/formulas.h"
#include "generators/logits/softmax.h"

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

struct BinaryTarget {
  BinaryTarget(Enlarged& e, const Spec& spec)
      : t(e.fetch(Numbers(e.in.group("truth"), spec.compute_type(), "truth"))),
        counts(t != cast(t.type(), e.in.scalar(Float(64), "ignored"))) {}

  Expr t, counts;
};

}  // namespace

void softmax(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ImageParam grad_sums = s.in.strided(spec.compute_type(), 3, "grad_sums");
  Expr has_gradient = s.in.scalar(Bool(), "has_gradient");
  Expr label = s.fetch(labels), presence = s.presence(), zero = math::constant(s.logit, 0);
  s.likely = {!has_gradient};

  enum { kSum, kOfSlopes, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s, state[kLargest]);
  Expr slope = presence * Slopes(s, grad_sums).at_one_hot(s.site.c == label);
  state = Tuple(step.add(state[kSum], presence),
                select(has_gradient, step.add(state[kOfSlopes], slope), zero), step.largest);

  // The last list is the gradient's. In the forward it tells which labels are out of range.
  Expr inverse_sum = stored_inverse_of_sum(state[kSum], label);
  Expr witness = select(label == Labels::kOutOfRange, math::nan(zero), zero);
  s.define(Tuple(state[kLargest], inverse_sum, label,
                 select(has_gradient, state[kOfSlopes] * inverse_sum, witness)));
}

void softmax_overlap(PlaneSums& sums, const Spec& spec) {
  const StoredSoftmax softmax(sums, spec);
  Expr label = softmax.read(sums.in.strided(Int(32), 4, "labels"));
  Expr p = select(label == Labels::kIgnored, 0,
                  relative_exp(sums.logit, softmax.largest) * softmax.inverse_sum);
  Expr is_label = sums.fetch(sums.site.c) == label;
  sums.define({p, select(is_label, p, 0), cast(p.type(), is_label)});
}

void softmax_overlap_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const StoredSoftmax softmax(g, spec);
  const ImageParam labels = g.in.strided(Int(32), 4, "labels"),
                   mean_slopes = g.in.strided(type, 4, "mean_slopes"),
                   grad_sums = g.in.strided(type, 3, "grad_sums");
  Expr label = softmax.read(labels),
       p = relative_exp(g.logit, softmax.largest) * softmax.inverse_sum;
  Expr slope = Slopes(g, grad_sums).at_one_hot(g.fetch(g.site.c) == label);
  g.define(p * (slope - softmax.read(mean_slopes)), label != Labels::kIgnored);
}

void sigmoid_overlap(PlaneSums& sums, const Spec& spec) {
  const BinaryTarget target(sums, spec);
  Expr p = select(target.counts, math::Logistic(sums.logit).sigmoid(), 0);
  sums.define({p, p * target.t, select(target.counts, target.t, 0)});
}

void sigmoid_overlap_gradient(LogitGradient& g, const Spec& spec) {
  const BinaryTarget target(g, spec);
  const ImageParam grad_sums = g.in.strided(spec.compute_type(), 3, "grad_sums");
  g.define(math::Logistic(g.logit).slope() * Slopes(g, grad_sums).at(target.t), target.counts);
}

}  // namespace halokern::gen
