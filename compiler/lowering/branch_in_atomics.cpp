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
    Stmt adding = Store::make(store.name, sum + Variable::make(value.type(), term), index,
                              store.param, store.predicate, {});
    adding = LetStmt::make(term, call->args[2], Atomic::make(atomic_->producer_name, "", adding));

    // Its loop of compare-and-swap reads a second, cached copy of the sum, and so may lose a flag.
    Expr address = reinterpret(UInt(64), Variable::make(Handle(), store.name)) +
                   cast(UInt(64), index) * value.type().bytes();
    Expr flagging = Call::make(value.type(), "llvm.nvvm.atomic.or.gen.i.sys.i64.p0",
                               {reinterpret(Handle(), address), call->args[3]}, Call::Extern);
    return LetStmt::make(place, store.index,
                         IfThenElse::make(call->args[1], adding, Evaluate::make(flagging)));
  }

  const Atomic* atomic_ = nullptr;
};

}  // namespace

Pass branch_in_atomics() { return std::make_shared<BranchInAtomics>(); }

}  // namespace halokern::gen
