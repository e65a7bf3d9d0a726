#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class PrefetchNextTile : public IRMutator {
 public:
  PrefetchNextTile(std::string gathered, int unrolled)
      : gathered_(std::move(gathered)), unrolled_(unrolled) {}

 private:
  using IRMutator::visit;

  // The first turn of an unrolled loop stands for the others.
  Stmt visit(const For* loop) override {
    const ScopedValue<int> seen(gathers_, 0), wanted(wanted_, 0);
    Stmt mutated = IRMutator::visit(loop);
    if (gathers_ == 0) return mutated;
    wanted_ = (std::exchange(gathers_, 0) + unrolled_ - 1) / unrolled_;
    return IRMutator::visit(loop);
  }

  template <class Access>
  bool is_due(const Access* access) {
    if (access->name == gathered_) return gathers_++ < wanted_;
    return access->param.defined() && first_of_dense(access->index).defined();
  }

  template <class Access>
  static Stmt past(const Access* access, Type type) {
    return prefetch_past(
        access->name, type,
        type.is_scalar() ? access->index : simplify(extract_lane(access->index, 0)));
  }

  Expr visit(const Load* load) override {
    if (is_due(load)) fetches_.push_back(past(load, load->type));
    return IRMutator::visit(load);
  }

  // A prefetch that leaves an expression takes its names along.
  Expr visit(const Let* let) override {
    mutate(let->value);
    const size_t outside = fetches_.size();
    mutate(let->body);
    for (size_t i = outside; i < fetches_.size(); ++i)
      fetches_[i] = LetStmt::make(let->name, let->value, fetches_[i]);
    return let;
  }

  Stmt visit(const LetStmt* let) override {
    mutate(let->value);
    std::vector<Stmt> block = std::exchange(fetches_, {});
    block.push_back(LetStmt::make(let->name, let->value, mutate(let->body)));
    return Block::make(block);
  }

  Stmt visit(const Store* store) override {
    mutate(store->value);
    if (is_due(store)) fetches_.push_back(past(store, store->value.type()));
    fetches_.emplace_back(store);
    return Block::make(std::exchange(fetches_, {}));
  }

  std::string gathered_;
  int unrolled_, gathers_ = 0, wanted_ = 0;
  std::vector<Stmt> fetches_;  // that the current statement asks for
};

}  // namespace

Pass prefetch_next_tile(const std::string& gathered, int unrolled) {
  return {std::make_shared<PrefetchNextTile>(gathered, unrolled),
          gathered + " " + std::to_string(unrolled)};
}

}  // namespace halokern::gen
