#include <set>

#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// The indices of one vector. They are evenly spaced, until they stop at the end of a row.
struct Run {
  explicit Run(const Expr& index)
      : first(lane(index, 0)),
        length(lane(index, index.type().lanes() - 1) - first),
        is_dense(length == index.type().lanes() - 1 && lane(index, 1) - first == 1),
        dense(Ramp::make(first, make_one(first.type()), index.type().lanes())) {}

  static Expr lane(const Expr& index, int i) { return simplify(extract_lane(index, i)); }

  Expr first, length, is_dense, dense;
};

// The same indices, behind a bound that none reaches. Given a plain ramp, LLVM would keep a pointer
// for each lane, and step them all in every turn of the loop, whichever branch is taken.
Expr opaque(const Expr& index) {
  if (index.as<Ramp>() == nullptr) return index;
  const Expr bound = simplify(index.type().element_of().max() - 1);
  return Min::make(index, Broadcast::make(bound, index.type().lanes()));
}

// Halide does not see that an index from a table is the same in every lane.
class RevealBroadcasts : public IRMutator {
  using IRMutator::visit;

  Expr visit(const Reinterpret* bits) override {
    const auto* repeated = bits->value.as<Broadcast>();
    if (repeated == nullptr || bits->type.lanes() != repeated->lanes) return IRMutator::visit(bits);
    return Broadcast::make(reinterpret(bits->type.element_of(), repeated->value), repeated->lanes);
  }
};

class BranchOnStrides : public IRMutator {
 public:
  explicit BranchOnStrides(const std::vector<std::string>& buffers)
      : buffers_(buffers.begin(), buffers.end()) {}

 private:
  using IRMutator::visit;

  template <class Access>
  bool is_strided(const Access* access) const {
    const auto* ramp = access->index.template as<Ramp>();
    return buffers_.count(access->name) > 0 && access->index.type().is_vector() &&
           (ramp != nullptr ? !is_const(ramp->stride) : is_const_one(access->predicate));
  }

  Expr visit(const Load* load) override {
    if (!is_strided(load)) return IRMutator::visit(load);
    auto at = [&](const Expr& index) {
      const int lanes = index.type().lanes();
      return Load::make(load->type.with_lanes(lanes), load->name, index, load->image, load->param,
                        const_true(lanes), {});
    };
    auto branch = [&](const Expr& condition, const Expr& value, const Expr& otherwise) {
      return Call::make(load->type, Call::if_then_else, {condition, value, otherwise},
                        Call::PureIntrinsic);
    };
    // Lanes past a guard read the tensor's first element, so that they need no branches.
    if (!is_const_one(load->predicate)) {
      Expr index = Select::make(load->predicate, load->index, make_zero(load->index.type()));
      return branch(VectorReduce::make(VectorReduce::Or, load->predicate, 1), at(index),
                    make_zero(load->type));
    }
    const Run run(load->index);
    Expr repeated = Broadcast::make(at(run.first), load->type.lanes());
    return branch(run.is_dense, at(run.dense),
                  branch(run.length == 0, repeated, at(opaque(load->index))));
  }

  Stmt visit(const Store* store) override {
    if (!is_strided(store) || !is_const_one(store->predicate)) return IRMutator::visit(store);
    const std::string name = unique_name("stored");
    auto at = [&](const Expr& index) {
      return Store::make(store->name, Variable::make(store->value.type(), name), index,
                         store->param, store->predicate, {});
    };
    const Run run(store->index);
    return LetStmt::make(name, mutate(store->value),
                         IfThenElse::make(run.is_dense, at(run.dense), at(store->index)));
  }

  Stmt visit(const For* loop) override {
    if (loop->for_type != ForType::Parallel) return IRMutator::visit(loop);
    return For::make(loop->name, loop->min, loop->extent, loop->for_type, loop->partition_policy,
                     loop->device_api, mutate(simplify(RevealBroadcasts().mutate(loop->body))));
  }

  std::set<std::string> buffers_;
};

}  // namespace

Pass branch_on_strides(const std::vector<std::string>& buffers) {
  std::string names;
  for (const std::string& name : buffers) names += name + " ";
  return {std::make_shared<BranchOnStrides>(buffers), names};
}

}  // namespace halokern::gen
