#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class LoadBeforeStoring : public IRMutator {
  using IRMutator::visit;

  // The store to an output that `statement` ends in, below any lets.
  static const Store* output_store(const Stmt& statement) {
    if (const auto* let = statement.as<LetStmt>()) return output_store(let->body);
    const auto* store = statement.as<Store>();
    return store && store->param.defined() ? store : nullptr;
  }

  // Evaluates the value of the store in `later`, then runs `earlier`, then stores.
  static Stmt interleave(const Stmt& earlier, const Stmt& later) {
    if (const auto* let = later.as<LetStmt>()) {
      return LetStmt::make(let->name, let->value, interleave(earlier, let->body));
    }
    const Store* store = output_store(later);
    const std::string name = unique_name("early");
    Stmt deferred = Store::make(store->name, Variable::make(store->value.type(), name),
                                store->index, store->param, store->predicate, store->alignment);
    return LetStmt::make(name, store->value, Block::make(earlier, deferred));
  }

  Stmt visit(const Block* block) override {
    if (!output_store(block->first) || !output_store(block->rest)) return IRMutator::visit(block);
    return interleave(block->first, block->rest);
  }
};

}  // namespace

Pass load_before_storing() { return std::make_shared<LoadBeforeStoring>(); }

}  // namespace halokern::gen
