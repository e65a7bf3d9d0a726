#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class ComputeOnTheHost : public IRMutator {
 public:
  using IRMutator::mutate;

  Expr mutate(const Expr& e) override {
    if (!on_gpu_ || !is_fixed(e) || is_const(e) || e.as<Variable>() != nullptr)
      return IRMutator::mutate(e);
    // A constant that is added may become part of an instruction.
    if (const auto* sum = e.as<Add>(); sum != nullptr && is_const(sum->b))
      return Add::make(mutate(sum->a), sum->b);
    // A loop that is known to turn needs no branch round it.
    if (const auto* most = e.as<Max>(); most != nullptr && is_const_one(most->b))
      return Max::make(mutate(most->a), most->b);
    for (const auto& [name, value] : moved_) {
      if (equal(value, e)) return Variable::make(e.type(), name);
    }
    return Variable::make(e.type(), moved_.emplace_back(unique_name("fixed"), e).first);
  }

 private:
  using IRMutator::visit;

  bool is_fixed(const Expr& e) const {
    return (e.type() == Int(32) || e.type() == Bool()) && is_pure(e) &&
           !expr_uses_vars(e, varying_);
  }

  template <class AnyLet>
  auto visit_let(const AnyLet* let) {
    const bool moves = on_gpu_ && is_fixed(let->value);
    if (!moves) {
      const ScopedBinding<> binding(on_gpu_, varying_, let->name);
      return IRMutator::visit(let);
    }
    // Unrolled loops use a name more than once.
    const Expr known = mutate(let->value);
    return mutate(substitute(let->name, known, let->body));
  }
  Expr visit(const Let* let) override { return visit_let(let); }
  Stmt visit(const LetStmt* let) override { return visit_let(let); }

  Stmt visit(const For* loop) override {
    const bool starts_the_kernel = !on_gpu_ && is_gpu(loop->for_type);
    const ScopedValue<bool> inside(on_gpu_, on_gpu_ || starts_the_kernel);
    const ScopedBinding<> binding(on_gpu_, varying_, loop->name);
    // The launch takes its grid from the extents as they stand.
    Expr extent = is_gpu(loop->for_type) ? loop->extent : mutate(loop->extent);
    Stmt result = For::make(loop->name, loop->min, extent, loop->for_type, loop->partition_policy,
                            loop->device_api, mutate(loop->body));
    for (; starts_the_kernel && !moved_.empty(); moved_.pop_back())
      result = LetStmt::make(moved_.back().first, moved_.back().second, result);
    return result;
  }

  bool on_gpu_ = false;
  Scope<> varying_;
  std::vector<std::pair<std::string, Expr>> moved_;
};

}  // namespace

Pass compute_on_the_host() { return std::make_shared<ComputeOnTheHost>(); }

}  // namespace halokern::gen
