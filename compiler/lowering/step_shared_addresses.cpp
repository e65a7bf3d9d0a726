#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// LLVM cannot step an address through the widening of a sum. So an index becomes a part that is
// fixed for its innermost loop, plus a wide one that moves. ptxas narrows that again.
class StepSharedAddresses : public IRMutator {
  using IRMutator::visit;

  struct Parts {
    Expr fixed, moving;
  };
  static Parts twins_of(const std::string& name) {
    return {Variable::make(Int(32), name + ".fixed"), Variable::make(Int(64), name + ".moving")};
  }

  // A constant moves, so that it stays a part of the instruction.
  Parts split(const Expr& e) {
    if (const auto* sum = e.as<Add>()) {
      const Parts a = split(sum->a), b = split(sum->b);
      return {a.fixed + b.fixed, a.moving + b.moving};
    }
    if (!moves(e) && !is_const(e)) return {mutate(e), make_zero(Int(64))};
    if (const auto* product = e.as<Mul>(); product != nullptr && !moves(product->b)) {
      const Parts a = split(product->a);
      const Expr b = mutate(product->b);
      return {a.fixed * b, a.moving * cast<int64_t>(b)};
    }
    if (const auto* name = e.as<Variable>(); name != nullptr && name->name != counter_)
      return twins_of(name->name);
    return {0, cast<int64_t>(mutate(e))};
  }
  bool moves(const Expr& e) const { return expr_uses_vars(e, moving_); }

  Expr stepped(const Expr& index) {
    if (const auto* ramp = index.as<Ramp>(); ramp != nullptr && moves(index))
      return Ramp::make(stepped(ramp->base), cast<int64_t>(ramp->stride), ramp->lanes);
    if (index.type() != Int(32) || !moves(index)) return mutate(index);
    // LLVM would take the fixed part to pieces again, but cannot see through a move.
    const Parts parts = split(index);
    const Expr fixed = Call::make(Int(32), "llvm.nvvm.move.i32", {parts.fixed}, Call::PureExtern);
    return cast<int64_t>(fixed) + parts.moving;
  }

  Expr visit(const Load* load) override {
    if (load->name != shared_) return IRMutator::visit(load);
    return Load::make(load->type, load->name, stepped(load->index), load->image, load->param,
                      load->predicate, load->alignment);
  }

  Stmt visit(const Store* store) override {
    if (store->name != shared_) return IRMutator::visit(store);
    return Store::make(store->name, mutate(store->value), stepped(store->index), store->param,
                       store->predicate, store->alignment);
  }

  // LLVM drops the names that nothing reads.
  template <class AnyLet>
  auto visit_let(const AnyLet* let) -> decltype(IRMutator::visit(let)) {
    if (!moves(let->value)) return IRMutator::visit(let);
    const Expr value = mutate(let->value);
    const Parts parts = value.type() == Int(32) ? split(let->value) : Parts{};
    const ScopedBinding<> binding(moving_, let->name);
    auto body = AnyLet::make(let->name, value, mutate(let->body));
    if (!parts.fixed.defined()) return body;
    return AnyLet::make(let->name + ".fixed", parts.fixed,
                        AnyLet::make(let->name + ".moving", parts.moving, body));
  }
  Expr visit(const Let* let) override { return visit_let(let); }
  Stmt visit(const LetStmt* let) override { return visit_let(let); }

  Stmt visit(const For* loop) override {
    if (shared_.empty() || loop->for_type != ForType::Serial) return IRMutator::visit(loop);
    StepSharedAddresses inner;
    inner.shared_ = shared_;
    inner.moving_.push(inner.counter_ = loop->name);
    return For::make(loop->name, loop->min, mutate(loop->extent), loop->for_type,
                     loop->partition_policy, loop->device_api, inner.mutate(loop->body));
  }

  Stmt visit(const Allocate* allocation) override {
    if (allocation->memory_type == MemoryType::GPUShared) shared_ = allocation->name;
    return IRMutator::visit(allocation);
  }

  std::string shared_, counter_;
  Scope<> moving_;
};

}  // namespace

Pass step_shared_addresses() { return std::make_shared<StepSharedAddresses>(); }

}  // namespace halokern::gen
