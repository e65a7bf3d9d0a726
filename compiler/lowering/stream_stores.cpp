#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Halide 21 has no streaming store, so this calls a hook of the runtime.
class StreamStores : public PassWithTraffic {
 public:
  using PassWithTraffic::PassWithTraffic;

 private:
  using IRMutator::visit;

  Stmt visit(const Store* store) override {
    const Type type = store->value.type();
    const Expr first = first_of_dense(store->index);
    if (!may_stream(store->name) || !first.defined() ||
        type.lanes() * type.bytes() < kCacheLineBytes)
      return store;

    const std::string name = unique_name("outgoing"), line = unique_name("line");
    Expr value = Variable::make(type, name);
    Stmt streamed = Block::make(
        Store::make(line, value, Ramp::make(0, 1, type.lanes()), {}, const_true(type.lanes()), {}),
        call_hook("halokern_stream",
                  {address_of(store->name, type, first), Variable::make(Handle(), line),
                   lanes_stored_by(store) * type.bytes()}));
    streamed = on_the_stack(line, type.element_of(), type.lanes(), streamed);
    Stmt cached = Store::make(store->name, value, store->index, store->param, store->predicate,
                              store->alignment);
    return LetStmt::make(name, store->value,
                         IfThenElse::make(traffic_is(Traffic::Streamed), streamed, cached));
  }
};

}  // namespace

Pass stream_stores(const Outputs& streamed) {
  return {std::make_shared<StreamStores>(streamed), names_of(streamed)};
}

}  // namespace halokern::gen
