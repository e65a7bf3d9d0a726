#include "generators/logits/formulas.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

Tuple Best::none(const Expr& like) { return {0, math::constant(like, -INFINITY)}; }

Tuple Best::with(const Tuple& so_far, const Expr& klass, const Expr& value) {
  Expr stays = value <= so_far[kLargest] || is_nan(so_far[kLargest]);
  return {select(stays, so_far[kClass], klass), select(stays, so_far[kLargest], value)};
}

Expr Best::result(const Spec& spec, const Tuple& best) {
  const Element& target = spec.type(1);
  const bool is_float = target.name == spec.type(0).name;
  return is_float ? target.round(best[kLargest]) : cast(target.storage, best[kClass]);
}

namespace {

void argmax_of(Sweep& s, const Spec& spec, const Expr& value) {
  FuncRef best = s.running();
  best = Best::none(value);
  best = s.fold(best, [&](const Tuple& so_far) { return Best::with(so_far, s.site.c, value); });
  s.define(Tuple(Best::result(spec, best)));
}

}  // namespace

void argmax(Sweep& s, const Spec& spec) { argmax_of(s, spec, s.logit); }

void scored_argmax(Sweep& s, const Spec& spec) {
  const ImageParam scores = s.in.strided(spec.compute_type(), 2, "scores");
  Expr score = s.fetch(scores(min(s.site.c, s.extent(3) - 1), s.site.n));
  argmax_of(s, spec, s.once(score * math::rough_sigmoid(s.logit)));
}

}  // namespace halokern::gen
