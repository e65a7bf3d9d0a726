#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class StoreTailsInPieces : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const LetStmt* let) override {
    const ScopedBinding binding(let->value.type().is_bool(), guards_, let->name, let->value);
    return IRMutator::visit(let);
  }

  // How many lanes pass a guard of the form `first + lane < end`; undefined for any other.
  Expr count_of(const Expr& guard) const {
    const auto* name = guard.as<Variable>();
    if (name != nullptr && guards_.contains(name->name)) return count_of(guards_.get(name->name));
    const auto* less = guard.as<LT>();
    if (less == nullptr) return {};
    const auto* end = less->b.as<Broadcast>();
    // For narrow elements, Halide moves `first` to the other side and narrows both.
    const auto* narrowed = less->a.as<Cast>();
    const Expr first = first_of_dense(narrowed != nullptr ? narrowed->value : less->a);
    if (end == nullptr || !first.defined() || first.type() != Int(32) ||
        (narrowed != nullptr && !is_const_zero(first)))
      return {};
    return clamp(cast<int>(end->value) - first, 0, guard.type().lanes());
  }

  Stmt visit(const Store* store) override {
    const Type type = store->value.type();
    const Expr first = first_of_dense(store->index), passing = count_of(store->predicate);
    const int lanes = type.lanes();
    if (!store->param.defined() || !first.defined() || !passing.defined() ||
        (lanes & (lanes - 1)) != 0)
      return store;

    const std::string name = unique_name("count"), tail = unique_name("tail");
    const Expr count = Variable::make(Int(32), name);
    auto span = [](const Expr& from, int width) {
      return width > 1 ? Ramp::make(from, 1, width) : from;
    };
    std::vector<Stmt> steps = {
        Store::make(tail, store->value, span(0, lanes), {}, const_true(lanes), {})};
    // Each bit of the count stands for one piece.
    for (int width = lanes; width > 0; width /= 2) {
      const Expr done = count & (-2 * width), all = const_true(width);
      const Expr piece =
          Load::make(type.with_lanes(width), tail, span(done, width), {}, {}, all, {});
      steps.push_back(IfThenElse::make(
          (count & width) != 0,
          Store::make(store->name, piece, span(first + done, width), store->param, all, {})));
    }
    steps.push_back(Free::make(tail));
    return LetStmt::make(name, passing,
                         Allocate::make(tail, type.element_of(), MemoryType::Stack, {lanes},
                                        const_true(), Block::make(steps)));
  }

  Scope<Expr> guards_;
};

}  // namespace

Pass store_tails_in_pieces() { return std::make_shared<StoreTailsInPieces>(); }

}  // namespace halokern::gen
