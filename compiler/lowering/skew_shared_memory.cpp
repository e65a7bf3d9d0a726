#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class SkewSharedMemory : public IRMutator {
  using IRMutator::visit;

  static Expr skewed(const Expr& index, Type element) {
    const int per_gap = __builtin_ctz(16 / element.bytes());
    auto skew = [&](const Expr& i) { return i + ((i >> (per_gap + 3)) << per_gap); };
    // Once widened, an aligned access is at most 16 bytes, and so never straddles a gap.
    const auto* ramp = index.as<Ramp>();
    const bool widened = ramp && element == UInt(32, 4);
    return widened ? Ramp::make(skew(ramp->base), 1, 4) : skew(index);
  }

  Expr visit(const Load* load) override {
    if (!shared_.contains(load->name)) return IRMutator::visit(load);
    return Load::make(load->type, load->name, skewed(mutate(load->index), load->type), load->image,
                      load->param, load->predicate, alignment_of(load->type));
  }

  Stmt visit(const Store* store) override {
    if (!shared_.contains(store->name)) return IRMutator::visit(store);
    const Type type = store->value.type();
    return Store::make(store->name, mutate(store->value), skewed(mutate(store->index), type),
                       store->param, store->predicate, alignment_of(type));
  }

  static ModulusRemainder alignment_of(Type type) { return {type == UInt(32, 4) ? 4 : 1, 0}; }

  Stmt visit(const Allocate* allocation) override {
    if (allocation->memory_type != MemoryType::GPUShared) return IRMutator::visit(allocation);
    const ScopedBinding<> binding(shared_, allocation->name);
    Expr size = allocation->extents.at(0);
    return Allocate::make(allocation->name, allocation->type, allocation->memory_type,
                          {size + size / 8}, allocation->condition, mutate(allocation->body));
  }

  Scope<> shared_;
};

}  // namespace

Pass skew_shared_memory() { return std::make_shared<SkewSharedMemory>(); }

}  // namespace halokern::gen
