#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

bool is_constant(const Expr& e) {
  struct Finder : IRGraphVisitor {
    using IRGraphVisitor::visit;
    void visit(const Variable* /*variable*/) override { found = true; }
    bool found = false;
  } finder;
  e.accept(&finder);
  return !finder.found && is_pure(e);
}

// The value in every lane of a constant vector; undefined for any other.
Expr constant_in(const Expr& vector) {
  const auto* broadcast = vector.as<Broadcast>();
  return broadcast != nullptr && is_constant(vector) ? broadcast->value : Expr();
}

// A task gets what is defined outside its loop through a closure, which LLVM cannot see into.
class HideSelectedConstants : public IRMutator {
  using IRMutator::visit;

  Expr hidden(const Expr& vector) {
    const Expr value = constant_in(vector);
    if (!value.defined() || is_const_zero(value)) return vector;
    const std::string& name = names_.try_emplace(value, unique_name("constant")).first->second;
    return Broadcast::make(Variable::make(value.type(), name), vector.type().lanes());
  }

  // LLVM keeps a whole vector in memory for narrow lanes, and for a choice between two constants.
  Expr visit(const Select* choice) override {
    Expr yes = mutate(choice->true_value), no = mutate(choice->false_value);
    const bool has_two = constant_in(yes).defined() && constant_in(no).defined();
    if (in_task_ && (choice->type.bytes() < 4 || has_two)) {
      yes = hidden(yes);
      no = hidden(no);
    }
    return Select::make(mutate(choice->condition), yes, no);
  }

  // This is a choice between 1 and 0.
  Expr visit(const Cast* cast) override {
    if (!cast->value.type().is_bool()) return IRMutator::visit(cast);
    return mutate(Select::make(cast->value, make_one(cast->type), make_zero(cast->type)));
  }

  // Strict arithmetic is not folded, so a constant may have a name.
  Stmt visit(const LetStmt* let) override {
    return in_task_ && is_constant(let->value)
               ? mutate(substitute(let->name, let->value, let->body))
               : IRMutator::visit(let);
  }

  Stmt visit(const For* loop) override {
    if (loop->for_type != ForType::Parallel) return IRMutator::visit(loop);
    const ScopedValue inside(in_task_, true);
    Stmt result = IRMutator::visit(loop);
    for (const auto& [value, name] : std::exchange(names_, {}))
      result = LetStmt::make(name, value, result);
    return result;
  }

  std::map<Expr, std::string, IRDeepCompare> names_;
  bool in_task_ = false;
};

}  // namespace

Pass hide_selected_constants() { return std::make_shared<HideSelectedConstants>(); }

}  // namespace halokern::gen
