#include <sstream>

#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// The dense accesses to tensors in the body of a loop, which move as it turns.
struct Accesses : IRVisitor {
  struct Access {
    std::string tensor;
    Type type;
    Expr first;
  };

  using IRVisitor::visit;
  void visit(const For* /*loop*/) override {}
  void visit(const Let* let) override { visit_let(let); }
  void visit(const LetStmt* let) override { visit_let(let); }
  void visit(const Load* load) override {
    if (load->param.defined()) add(load->name, load->type, load->index);
    IRVisitor::visit(load);
  }
  void visit(const Store* store) override {
    if (store->param.defined() && is_walk) add(store->name, store->value.type(), store->index);
    IRVisitor::visit(store);
  }

  template <class Node>
  void visit_let(const Node* let) {
    let->value.accept(this);
    lets.emplace_back(let->name, let->value);
    let->body.accept(this);
    lets.pop_back();
  }
  void add(const std::string& name, Type type, const Expr& index) {
    Expr first = first_of_dense(index);
    if (!first.defined() || type.lanes() * type.bytes() < kCacheLineBytes) return;
    for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
      if (expr_uses_var(first, let->first)) first = Let::make(let->first, let->second, first);
    }
    auto repeats = [&](const Access& known) {
      return known.tensor == name && (is_walk || equal(known.first, first));
    };
    if (expr_uses_var(first, counter) && std::none_of(found.begin(), found.end(), repeats))
      found.push_back({name, type, first});
  }

  std::vector<std::pair<std::string, Expr>> lets;
  std::string counter;
  bool is_walk = false;
  std::vector<Access> found;
};

class PrefetchAhead : public PassWithTraffic {
 public:
  PrefetchAhead(const Outputs& streamed, bool is_walk, Expr distance = kPageBytes)
      : PassWithTraffic(streamed), is_walk_(is_walk), distance_(std::move(distance)) {}

 private:
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    Accesses accesses;
    accesses.counter = loop->name;
    accesses.is_walk = is_walk_;
    loop->body.accept(&accesses);
    if (accesses.found.empty()) return IRMutator::visit(loop);

    std::vector<Stmt> fetches;
    for (const auto& [tensor, type, first] : accesses.found) {
      const Stmt fetch = prefetch_past(tensor, type, first, distance_);
      fetches.push_back(
          may_stream(tensor) ? IfThenElse::make(traffic_is(Traffic::Prefetched), fetch) : fetch);
    }
    Expr is_due = !traffic_is(Traffic::Cached);
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy,
                     loop->device_api,
                     Block::make(IfThenElse::make(is_due, Block::make(fetches)), loop->body));
  }

  bool is_walk_;
  Expr distance_;
};

}  // namespace

Pass prefetch_ahead(const Outputs& streamed) {
  return {std::make_shared<PrefetchAhead>(streamed, /*is_walk=*/true),
          "walk " + names_of(streamed)};
}

Pass prefetch_past_each_load(const Expr& bytes_ahead) {
  std::ostringstream distance;
  distance << bytes_ahead;
  return {std::make_shared<PrefetchAhead>(Outputs(), /*is_walk=*/false, bytes_ahead),
          distance.str()};
}

}  // namespace halokern::gen
