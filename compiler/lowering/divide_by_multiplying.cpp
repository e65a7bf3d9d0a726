// The method is Granlund and Montgomery's, for numerators below 2^31.
#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::ConciseCasts;
using namespace Halide::Internal;

class DivideByMultiplying : public IRMutator {
  using IRMutator::visit;

  struct Reciprocal {
    Expr divisor;
    std::string factor, shift;
  };

  // The scalar that a division is by, if it is known before the outermost loop starts.
  Expr fixed_divisor(const Expr& e) const {
    const auto* broadcast = e.as<Broadcast>();
    Expr divisor = broadcast ? broadcast->value : e;
    const bool fixed = in_loop_ && divisor.type() == Int(32) && !is_const(divisor) &&
                       is_pure(divisor) && !expr_uses_vars(divisor, varying_);
    return fixed ? divisor : Expr();
  }

  const Reciprocal& reciprocal_of(const Expr& divisor) {
    for (const Reciprocal& known : reciprocals_) {
      if (equal(known.divisor, divisor)) return known;
    }
    return reciprocals_.emplace_back(
        Reciprocal{divisor, unique_name("reciprocal"), unique_name("shift")});
  }

  Expr quotient(const Expr& numerator, const Expr& divisor) {
    const Reciprocal& reciprocal = reciprocal_of(divisor);
    Expr factor = Variable::make(UInt(32), reciprocal.factor);
    Expr shift = Variable::make(UInt(32), reciprocal.shift);
    Expr doubled = u32(numerator) << 1;
    if (!on_gpu_) return i32(u32((u64(doubled) * u64(factor)) >> 32) >> shift);
    // Left to itself, LLVM widens the factor once and then multiplies in 64 bits.
    const int lanes = numerator.type().lanes();
    Expr high = Call::make(UInt(32, lanes), "llvm.nvvm.mulhi.ui",
                           {doubled, lanes > 1 ? Broadcast::make(factor, lanes) : factor},
                           Call::PureExtern);
    return i32(high >> shift);
  }

  template <class Operation, class Rewrite>
  Expr replace(const Operation* operation, Rewrite rewrite) {
    Expr divisor = fixed_divisor(operation->b);
    if (!divisor.defined()) return IRMutator::visit(operation);
    const std::string name = unique_name("numerator");
    Expr numerator = Variable::make(operation->type, name);
    return Let::make(name, mutate(operation->a), rewrite(numerator, quotient(numerator, divisor)));
  }

  Expr visit(const Div* division) override {
    return replace(division, [](const Expr&, const Expr& quotient) { return quotient; });
  }

  Expr visit(const Mod* modulo) override {
    return replace(modulo, [&](const Expr& numerator, const Expr& quotient) {
      return numerator - quotient * modulo->b;
    });
  }

  Expr visit(const Let* let) override {
    const ScopedBinding<> binding(in_loop_, varying_, let->name);
    return IRMutator::visit(let);
  }

  Stmt visit(const LetStmt* let) override {
    const ScopedBinding<> binding(in_loop_, varying_, let->name);
    return IRMutator::visit(let);
  }

  Stmt visit(const For* loop) override {
    Stmt body;
    {
      const ScopedBinding<> binding(varying_, loop->name);
      const ScopedValue<bool> inside(in_loop_, true);
      const ScopedValue<bool> device(on_gpu_, on_gpu_ || is_gpu(loop->for_type));
      body = mutate(loop->body);
    }
    Stmt result = For::make(loop->name, loop->min, loop->extent, loop->for_type,
                            loop->partition_policy, loop->device_api, body);
    return in_loop_ ? result : define_reciprocals(result);
  }

  Stmt define_reciprocals(Stmt body) {
    for (const Reciprocal& reciprocal : std::exchange(reciprocals_, {})) {
      Expr divisor = u32(max(reciprocal.divisor, 1));
      Expr shift = Variable::make(UInt(32), reciprocal.shift);
      Expr factor = ((u64(1) << u64(shift + 31)) + u64(divisor - 1)) / u64(divisor);
      body = LetStmt::make(reciprocal.factor, u32(factor), body);
      body = LetStmt::make(reciprocal.shift, 32 - count_leading_zeros(divisor - 1), body);
    }
    return body;
  }

  bool in_loop_ = false;
  bool on_gpu_ = false;
  Scope<> varying_;
  std::vector<Reciprocal> reciprocals_;
};

}  // namespace

Pass divide_by_multiplying() { return std::make_shared<DivideByMultiplying>(); }

}  // namespace halokern::gen
