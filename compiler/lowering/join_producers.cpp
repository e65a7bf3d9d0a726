#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_barrier(const Evaluate* statement) {
  return Call::as_intrinsic(statement->value, {Call::gpu_thread_barrier}) != nullptr;
}

class BarriersBeforeTheFirstRead : public IRVisitor {
 public:
  int count = 0;

 private:
  using IRVisitor::visit;

  void visit(const Evaluate* statement) override {
    if (is_barrier(statement) && !has_read_) ++count;
  }
  void visit(const Load* load) override {
    has_read_ |= shared_.count(load->name) != 0;
    IRVisitor::visit(load);
  }
  void visit(const Allocate* allocation) override {
    if (allocation->memory_type == MemoryType::GPUShared) shared_.insert(allocation->name);
    IRVisitor::visit(allocation);
  }

  std::set<std::string> shared_;
  bool has_read_ = false;
};

class JoinProducers : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    if (loop->for_type == ForType::GPUBlock) {
      BarriersBeforeTheFirstRead barriers;
      loop->accept(&barriers);
      left_ = barriers.count;
    }
    return IRMutator::visit(loop);
  }

  Stmt visit(const Evaluate* statement) override {
    return is_barrier(statement) && --left_ > 0 ? Evaluate::make(0) : Stmt(statement);
  }

  int left_ = 0;
};

}  // namespace

Pass join_producers() { return std::make_shared<JoinProducers>(); }

}  // namespace halokern::gen
