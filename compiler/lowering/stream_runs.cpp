#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Each task collects its stores in a Run on its stack, and calls a hook only when that is full, or
// when a store does not continue it.
class StreamRuns : public PassWithTraffic {
 public:
  using PassWithTraffic::PassWithTraffic;

 private:
  using IRMutator::visit;
  using Run = detail::cpu::Run;
  enum Field { kAddress, kSize, kFields };  // of a Run

  Stmt visit(const For* loop) override {
    if (!loop->is_parallel()) return IRMutator::visit(loop);
    const ScopedValue own(run_, unique_name("run"));
    Stmt task = mutate(loop->body);
    if (task.same_as(loop->body)) return loop;

    const Expr zero = make_zero(Int(64));
    task = Block::make({set(kAddress, zero), set(kSize, zero), task,
                        IfThenElse::make(get(kSize) > 0, make_room(zero, 0))});
    task = on_the_stack(run_, Int(64), kFields, task);
    task = on_the_stack(held(), UInt(8), Run::kCapacity + Run::kWidestStore, task);
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy,
                     loop->device_api, task);
  }

  Stmt visit(const Store* store) override {
    const Type type = store->value.type();
    const Expr first = first_of_dense(store->index);
    const int widest = type.lanes() * type.bytes();
    // Narrower stores take longer than the memory does.
    if (run_.empty() || !may_stream(store->name) || !first.defined() || widest < 32) return store;
    if (widest > Run::kWidestStore) throw std::runtime_error("a store is too wide to be streamed");

    const std::string name = unique_name("outgoing");
    const Expr value = Variable::make(type, name), bytes = lanes_stored_by(store) * type.bytes();
    const Expr address = reinterpret<int64_t>(address_of(store->name, type, first));
    const Expr offset = address - get(kAddress);
    // It may overlap the run's end, as a last vector that is shifted inwards does.
    const Expr continues = cast<uint64_t>(get(kSize) - offset) <= cast<uint64_t>(bytes);
    const Expr fits = cast<uint64_t>(offset) < Run::kCapacity;
    const Stmt streamed = Block::make(
        {IfThenElse::make(!(continues && fits), make_room(address, bytes)),
         Store::make(held(), reinterpret(UInt(8, widest), value),
                     Ramp::make(cast<int>(offset), 1, widest), {}, const_true(widest), {}),
         set(kSize, offset + bytes)});
    const Stmt cached = Store::make(store->name, value, store->index, store->param,
                                    store->predicate, store->alignment);
    return LetStmt::make(name, store->value,
                         IfThenElse::make(traffic_is(Traffic::Streamed), streamed, cached));
  }

  std::string held() const { return run_ + ".bytes"; }
  Expr get(int field) const { return Load::make(Int(64), run_, field, {}, {}, const_true(), {}); }
  Stmt set(int field, const Expr& value) const {
    return Store::make(run_, value, field, {}, const_true(), {});
  }
  Stmt make_room(const Expr& address, const Expr& bytes) const {
    return call_hook("halokern_make_room", {Variable::make(Handle(), run_),
                                            Variable::make(Handle(), held()), address, bytes});
  }

  std::string run_;
};

}  // namespace

Pass stream_runs(const Outputs& streamed) {
  return {std::make_shared<StreamRuns>(streamed), names_of(streamed)};
}

}  // namespace halokern::gen
