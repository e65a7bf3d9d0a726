#include "compiler/lowering/passes.h"
#include "generators/numerics/element.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class JoinHalves : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Call* call) override {
    if (call->name != kAsHighHalf) return IRMutator::visit(call);
    Expr high = mutate(call->args[0]);
    return reinterpret(call->type, Shuffle::make_interleave({make_zero(high.type()), high}));
  }
};

}  // namespace

Pass join_halves() { return std::make_shared<JoinHalves>(); }

}  // namespace halokern::gen
