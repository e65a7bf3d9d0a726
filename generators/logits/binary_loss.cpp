#include "generators/logits/formulas.h"
#include "generators/numerics/logit_loss.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// For a base in [0, 1], and an exponent above 0.
Expr power(const Expr& base, const Expr& exponent) {
  Expr log = select(base > 0.5F, math::log1p_near_zero(base - 1),
                    -math::minus_log_below_half(base, /*may_be_subnormal=*/true));
  return math::exp_of_negative(exponent * log);
}

// Binary cross entropy, times the focal loss's power of the chance of a miss.
class BinaryLoss {
 public:
  BinaryLoss(Enlarged& e, const Spec& spec)
      : t_(e.fetch(Numbers(e.in.group("truth"), spec.compute_type(), "truth"))),
        has_factors_(e.in.scalar(Bool(), "has_factors")),
        weight_(factor(e, spec, "weight")),
        plain_(e.logit, t_, factor(e, spec, "pos_weight")),
        gamma_(cast(t_.type(), e.in.scalar(Float(64), "focal_gamma"))),
        usual_gamma_(e.in.integer("usual_gamma")),
        up_(e.logit),
        miss_(t_ * up_.mirrored().sigmoid() + (1 - t_) * up_.sigmoid()) {
    e.likely = {!has_factors_ && usual_gamma_ == 0, !has_factors_ && usual_gamma_ == 2};
  }

  Expr value() const { return plain_.loss(weight_ * focus()); }
  Expr slope() const {
    Expr plain = plain_.input_gradient(one());
    Expr of_miss = math::times((1 - 2 * t_) * up_.slope(), plain_.loss(one()));
    Expr of_focus = select(miss_ == 0, 0, gamma_ * (of_miss / miss_));
    return weight_ * by_gamma(plain, miss_ * (miss_ * plain + 2 * of_miss),
                              power(miss_, gamma_) * (plain + of_focus));
  }

 private:
  Expr factor(Enlarged& e, const Spec& spec, const std::string& name) const {
    return select(has_factors_,
                  e.fetch(Numbers(e.in.group(name), spec.compute_type(), name).at(e.site)), one());
  }
  Expr one() const { return math::constant(t_, 1); }
  Expr by_gamma(const Expr& for_zero, const Expr& for_two, const Expr& for_others) const {
    return only_if(usual_gamma_ == 0, for_zero, only_if(usual_gamma_ == 2, for_two, for_others));
  }
  Expr focus() const { return by_gamma(one(), miss_ * miss_, power(miss_, gamma_)); }

  Expr t_, has_factors_, weight_;
  LogitLoss plain_;
  Expr gamma_, usual_gamma_;  // the second is 0 or 2 if the first is, and otherwise -1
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
