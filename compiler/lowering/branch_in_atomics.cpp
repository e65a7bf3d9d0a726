#include "compiler/lowering/passes.h"
#include "generators/numerics/flagged_sum.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class BranchInAtomics : public IRMutator {
  using IRMutator::visit;

  // The update moves in to its store, past any names that are defined for that.
  Stmt visit(const Atomic* atomic) override {
    const ScopedValue<const Atomic*> inside(atomic_, atomic);
    return mutate(atomic->body);
  }

  Stmt visit(const Store* store) override {
    return atomic_ != nullptr ? branch(*store, store->value) : store;
  }

  Stmt branch(const Store& store, const Expr& value) const {
    if (const auto* let = value.as<Let>())
      return LetStmt::make(let->name, let->value, branch(store, let->body));
    const auto* call = value.as<Call>();
    if (call == nullptr || call->name != kAddedOrFlagged)
      throw std::logic_error("an atomic update must store added_or_flagged");

    // The back end knows an addition only if its load and its store have the very same index.
    const std::string place = unique_name("place"), term = unique_name("term");
    Expr index = Variable::make(store.index.type(), place);
    Expr sum = Load::make(value.type(), store.name, index, {}, store.param, store.predicate, {});
    Expr operand = Variable::make(value.type(), term);
    auto update = [&](const Expr& next, const Expr& with) {
      Stmt storing = Store::make(store.name, next, index, store.param, store.predicate, {});
      return LetStmt::make(term, with, Atomic::make(atomic_->producer_name, "", storing));
    };

    // Its loop of compare-and-swap reads a second copy of the sum. Outside shared memory that one
    // is cached, and so may lack a flag.
    Expr address = reinterpret(UInt(64), Variable::make(Handle(), store.name)) +
                   cast(UInt(64), index) * value.type().bytes();
    Stmt flagging = store.param.defined()
                        ? Evaluate::make(Call::make(
                              value.type(), "llvm.nvvm.atomic.or.gen.i.sys.i64.p0",
                              {reinterpret(Handle(), address), call->args[3]}, Call::Extern))
                        : update(sum | operand, call->args[3]);
    return LetStmt::make(
        place, store.index,
        IfThenElse::make(call->args[1], update(sum + operand, call->args[2]), flagging));
  }

  const Atomic* atomic_ = nullptr;
};

}  // namespace

Pass branch_in_atomics() { return std::make_shared<BranchInAtomics>(); }

}  // namespace halokern::gen
