// Two places where the back ends do not keep to strict arithmetic by themselves.
#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class KeepProductsApart : public IRMutator {
  using IRMutator::visit;

  // PTX never fuses a multiplication that names its rounding mode.
  Expr visit(const Call* call) override {
    if (!on_gpu_ || !call->is_intrinsic(Call::strict_mul)) return IRMutator::visit(call);
    Expr a = mutate(call->args[0]);
    Expr b = mutate(call->args[1]);
    if (is_const_one(a)) return b;
    if (is_const_one(b)) return a;
    const char* name = call->type.bits() == 32 ? "llvm.nvvm.mul.rn.f" : "llvm.nvvm.mul.rn.d";
    return Call::make(call->type, name, {a, b}, Call::PureExtern);
  }

  Stmt visit(const For* loop) override {
    const ScopedValue<bool> inside(on_gpu_, on_gpu_ || is_gpu(loop->for_type));
    return IRMutator::visit(loop);
  }

  bool on_gpu_ = false;
};

class KeepComparisonsOrdered : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Call* call) override {
    if (!call->is_intrinsic(Call::strict_le)) return IRMutator::visit(call);
    const std::string left = unique_name("left");
    const std::string right = unique_name("right");
    Expr a = Variable::make(call->args[0].type(), left);
    Expr b = Variable::make(call->args[1].type(), right);
    return Let::make(left, mutate(call->args[0]),
                     Let::make(right, mutate(call->args[1]), strict_float(a < b || a == b)));
  }
};

}  // namespace

Pass keep_comparisons_ordered() { return std::make_shared<KeepComparisonsOrdered>(); }
Pass keep_products_apart() { return std::make_shared<KeepProductsApart>(); }

}  // namespace halokern::gen
