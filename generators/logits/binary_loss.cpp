#include "generators/logits/formulas.h"
#include "generators/numerics/logit_loss.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// For a base in [0, 1], and an exponent above 0.
Expr power(const Expr& base, const Expr& exponent) {
  Expr log = select(base > 0.5F, math::log1p_near_zero(base - 1),
                    -math::minus_log_below_half(base, /*may_be_subnormal=*/true));
  return only_if(exponent == 2, base * base, math::exp_of_negative(exponent * log));
}

// Binary cross entropy, times the focal loss's power of the chance of a miss.
class BinaryLoss {
 public:
  BinaryLoss(Enlarged& e, const Spec& spec)
      : t_(e.fetch(Numbers(e.in.group("truth"), spec, "truth"))),
        has_factors_(e.in.scalar(Bool(), "has_factors")),
        weight_(factor(e, spec, "weight")),
        plain_(e.logit, t_, factor(e, spec, "pos_weight")),
        gamma_(cast(t_.type(), e.in.scalar(Float(64), "focal_gamma"))),
        up_(e.logit),
        miss_(t_ * up_.mirrored().sigmoid() + (1 - t_) * up_.sigmoid()) {
    e.likely = !has_factors_;
  }

  Expr value() const { return plain_.loss(weight_ * focus()); }
  Expr slope() const {
    Expr of_miss = math::times((1 - 2 * t_) * up_.slope(), plain_.loss(one())) / miss_;
    Expr of_focus = only_if(gamma_ == 0, 0 * one(), select(miss_ == 0, 0, gamma_ * of_miss));
    return weight_ * focus() * (plain_.input_gradient(one()) + of_focus);
  }

 private:
  Expr factor(Enlarged& e, const Spec& spec, const std::string& name) const {
    return select(has_factors_, e.fetch(Numbers(e.in.group(name), spec, name).at(e.site)), one());
  }
  Expr one() const { return math::constant(t_, 1); }
  Expr focus() const { return only_if(gamma_ == 0, one(), power(miss_, gamma_)); }

  Expr t_, has_factors_, weight_;
  LogitLoss plain_;
  Expr gamma_;
  math::Logistic up_;
  Expr miss_;
};

}  // namespace

void binary_loss(LogitMap& map, const Spec& spec) { map.define(BinaryLoss(map, spec).value()); }

void binary_loss_sums(PlaneSums& sums, const Spec& spec) {
  sums.define({BinaryLoss(sums, spec).value()});
}

void binary_loss_gradient(LogitGradient& g, const Spec& spec) {
  const BinaryLoss loss(g, spec);
  const ImageParam grad_output = g.in.strided(spec.compute_type(), 5, "grad_output");
  Expr scale = cast(spec.compute_type(), g.in.scalar(Float(64), "scale"));
  g.define(g.fetch(scale * g.site.read(grad_output)) * loss.slope());
}

}  // namespace halokern::gen
