#include <sstream>

#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Which accesses are announced: one for each tensor, one for each output, or all of one input's.
enum class Reach { Walks, Stores, EachLoad };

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
    if (reach == Reach::Walks ? load->param.defined() : load->name == input)
      add(load->name, load->type, load->index);
    IRVisitor::visit(load);
  }
  void visit(const Store* store) override {
    if (store->param.defined() && !takes_each())
      add(store->name, store->value.type(), store->index);
    IRVisitor::visit(store);
  }

  bool takes_each() const { return reach == Reach::EachLoad; }
  template <class Node>
  void visit_let(const Node* let) {
    let->value.accept(this);
    lets.emplace_back(let->name, let->value);
    let->body.accept(this);
    lets.pop_back();
  }
  void add(const std::string& name, Type type, const Expr& index) {
    Expr first = first_of_dense(index);
    const int least_bytes = takes_each() ? 16 : kCacheLineBytes;
    if (!first.defined() || type.lanes() * type.bytes() < least_bytes) return;
    for (auto let = lets.rbegin(); let != lets.rend(); ++let) {
      if (expr_uses_var(first, let->first)) first = Let::make(let->first, let->second, first);
    }
    auto repeats = [&](const Access& known) {
      return known.tensor == name && (!takes_each() || equal(known.first, first));
    };
    if (expr_uses_var(first, counter) && std::none_of(found.begin(), found.end(), repeats))
      found.push_back({name, type, first});
  }

  std::vector<std::pair<std::string, Expr>> lets;
  std::string counter, input;
  Reach reach = Reach::Walks;
  std::vector<Access> found;
};

class PrefetchAhead : public PassWithTraffic {
 public:
  PrefetchAhead(const Outputs& streamed, Reach reach) : PassWithTraffic(streamed), reach_(reach) {}
  PrefetchAhead(const ImageParam& input, Expr distance)
      : PassWithTraffic({}),
        reach_(Reach::EachLoad),
        input_(input.name()),
        distance_(std::move(distance)) {}

 private:
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    Accesses accesses;
    accesses.counter = loop->name;
    accesses.input = input_;
    accesses.reach = reach_;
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

  Reach reach_;
  std::string input_;
  Expr distance_ = kPageBytes;
};

}  // namespace

Pass prefetch_ahead(const Outputs& streamed) {
  return {std::make_shared<PrefetchAhead>(streamed, Reach::Walks), "walk " + names_of(streamed)};
}

Pass prefetch_stores(const Outputs& streamed) {
  return {std::make_shared<PrefetchAhead>(streamed, Reach::Stores), "stores " + names_of(streamed)};
}

Pass prefetch_past_each_load(const ImageParam& input, const Expr& bytes_ahead) {
  std::ostringstream settings;
  settings << input.name() << ' ' << bytes_ahead;
  return {std::make_shared<PrefetchAhead>(input, bytes_ahead), settings.str()};
}

}  // namespace halokern::gen
