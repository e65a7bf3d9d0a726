#include "compiler/lowering/passes.h"
#include "generators/numerics/in_passing.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class StoreInPassing : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Call* call) override {
    if (call->name != kStoredInPassing) return IRMutator::visit(call);
    const auto* lanes = call->args[0].as<Broadcast>();
    const auto* place = call->args[1].as<Load>();
    if (place == nullptr) throw std::logic_error("what is stored in passing needs a tensor");
    stores_.push_back(
        IfThenElse::make(lanes != nullptr ? lanes->value : call->args[0],
                         Store::make(place->name, call->args[2], place->index, place->param,
                                     place->predicate, place->alignment)));
    return mutate(call->args[3]);
  }

  // A store that leaves an expression takes its names along.
  Expr visit(const Let* let) override {
    Expr value = mutate(let->value);
    const size_t outside = stores_.size();
    Expr body = mutate(let->body);
    for (size_t i = outside; i < stores_.size(); ++i)
      stores_[i] = LetStmt::make(let->name, value, stores_[i]);
    return Let::make(let->name, value, body);
  }

  Stmt visit(const LetStmt* let) override {
    Expr value = mutate(let->value);
    std::vector<Stmt> block = std::exchange(stores_, {});
    block.push_back(LetStmt::make(let->name, value, mutate(let->body)));
    return Block::make(block);
  }

  Stmt visit(const Store* store) override {
    stores_.push_back(IRMutator::visit(store));
    return Block::make(std::exchange(stores_, {}));
  }

  std::vector<Stmt> stores_;  // that the current statement asks for
};

}  // namespace

Pass store_in_passing() { return std::make_shared<StoreInPassing>(); }

}  // namespace halokern::gen
