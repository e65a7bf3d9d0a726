#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class DropIdleBarriers : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const Evaluate* statement) override {
    if (!Call::as_intrinsic(statement->value, {Call::gpu_thread_barrier})) return statement;
    return std::exchange(touched_, false) ? Stmt(statement) : Evaluate::make(0);
  }

  Expr visit(const Load* load) override {
    touched_ |= shared_.contains(load->name);
    return IRMutator::visit(load);
  }

  Stmt visit(const Store* store) override {
    touched_ |= shared_.contains(store->name);
    return IRMutator::visit(store);
  }

  // A serial loop may come round with accesses that lie further down.
  Stmt visit(const For* loop) override {
    touched_ |= loop->for_type == ForType::Serial;
    return IRMutator::visit(loop);
  }

  Stmt visit(const Allocate* allocation) override {
    const ScopedBinding<> binding(allocation->memory_type == MemoryType::GPUShared, shared_,
                                  allocation->name);
    return IRMutator::visit(allocation);
  }

  bool touched_ = false;
  Scope<> shared_;
};

}  // namespace

Pass drop_idle_barriers() { return std::make_shared<DropIdleBarriers>(); }

}  // namespace halokern::gen
