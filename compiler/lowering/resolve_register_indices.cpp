#include <sstream>

#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class ResolveRegisterIndices : public IRMutator {
  using IRMutator::visit;

  Expr resolved(const std::string& buffer, const Expr& index) const {
    if (!registers_.contains(buffer) || is_const(index)) return index;
    Expr whole = index;
    for (auto let = lets_.rbegin(); let != lets_.rend(); ++let) {
      if (expr_uses_var(whole, let->first)) whole = substitute(let->first, let->second, whole);
    }
    whole = simplify(substitute_in_all_lets(lower_intrinsics(whole)));
    if (is_const(whole)) return whole;
    std::ostringstream message;
    message << buffer << " cannot be kept in registers: it is indexed by " << whole;
    throw std::runtime_error(message.str());
  }

  Expr visit(const Load* load) override {
    if (!registers_.contains(load->name)) return IRMutator::visit(load);
    return Load::make(load->type, load->name, resolved(load->name, load->index), load->image,
                      load->param, load->predicate, load->alignment);
  }

  Stmt visit(const Store* store) override {
    return Store::make(store->name, mutate(store->value), resolved(store->name, store->index),
                       store->param, store->predicate, store->alignment);
  }

  template <class AnyLet>
  auto visit_let(const AnyLet* let) {
    Expr value = mutate(let->value);
    lets_.emplace_back(let->name, value);
    auto body = mutate(let->body);
    lets_.pop_back();
    return AnyLet::make(let->name, value, body);
  }
  Expr visit(const Let* let) override { return visit_let(let); }
  Stmt visit(const LetStmt* let) override { return visit_let(let); }

  Stmt visit(const Allocate* allocation) override {
    const ScopedBinding<> binding(allocation->memory_type != MemoryType::GPUShared, registers_,
                                  allocation->name);
    return IRMutator::visit(allocation);
  }

  std::vector<std::pair<std::string, Expr>> lets_;
  Scope<> registers_;
};

}  // namespace

Pass resolve_register_indices() { return std::make_shared<ResolveRegisterIndices>(); }

}  // namespace halokern::gen
