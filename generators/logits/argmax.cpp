#include "generators/logits/formulas.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

void argmax(Sweep& s, const Spec& spec) {
  enum { kClass, kLargest };
  FuncRef best = s.running();
  best = Tuple(0, math::constant(s.logit, -INFINITY));
  best = s.fold(best, [&](const Tuple& so_far) {
    Expr stays = s.logit <= so_far[kLargest] || is_nan(so_far[kLargest]);
    return Tuple(select(stays, so_far[kClass], s.site.c), select(stays, so_far[kLargest], s.logit));
  });

  const Element& target = spec.type(1);
  const bool is_float = target.name == spec.type(0).name;
  s.define(Tuple(is_float ? target.round(best[kLargest]) : cast(target.storage, best[kClass])));
}

}  // namespace halokern::gen
