#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::ConciseCasts;
using namespace Halide::Internal;

// The first index of an access to 16 aligned bytes; undefined for any other.
template <class Access>
Expr first_of_vector(const Access* access, Type type) {
  const Ramp* ramp = access->index.template as<Ramp>();
  const ModulusRemainder known = access->alignment;
  const bool is_vector = ramp != nullptr && is_const_one(ramp->stride) &&
                         is_const_one(access->predicate) && type.bytes() * type.lanes() == 16 &&
                         known.modulus % type.lanes() == 0 && known.remainder % type.lanes() == 0;
  return is_vector ? ramp->base : Expr();
}

class CopyAsynchronously : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const Store* store) override {
    const auto* load = store->value.as<Load>();
    if (store->name != shared_ || load == nullptr || !load->param.defined()) return store;
    const Expr to = first_of_vector(store, load->type), from = first_of_vector(load, load->type);
    if (!to.defined() || !from.defined()) return store;
    const Expr tensor = reinterpret<int64_t>(Variable::make(Handle(), load->name));
    const int size = load->type.bytes();
    // An instruction that takes both addresses stands in for the copy; see runtime/cuda/ptx.h.
    return Evaluate::make(Call::make(Int(32), "llvm.nvvm.match.any.sync.i64",
                                     {to * size, tensor + i64(from) * size}, Call::Extern));
  }

  // Halide has joined all of a block's memory into one allocation, which starts at address 0.
  Stmt visit(const Allocate* allocation) override {
    if (allocation->memory_type == MemoryType::GPUShared) shared_ = allocation->name;
    return IRMutator::visit(allocation);
  }

  std::string shared_;
};

}  // namespace

Pass copy_asynchronously() { return std::make_shared<CopyAsynchronously>(); }

}  // namespace halokern::gen
