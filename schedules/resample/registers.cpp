#include "schedules/resample/registers.h"

namespace halokern::gen {

using namespace Halide;

Gather::Sum sum_for(const Spec& spec) {
  const Layout layout = spec.form.layout;
  if (layout == Layout::Strided || layout == Layout::Compensated) return Gather::Sum::Compensated;
  // A GPU skips one instruction for free. On a CPU a mask costs more than a branch.
  return on_cuda(spec) ? Gather::Sum::Selecting : Gather::Sum::Branching;
}

void accumulate_at(Gather& gather, const LoopLevel& level, const RegisterBlock& block) {
  Func sum = gather.sum;
  keep_in_registers(sum, level, block);
  std::vector<VarOrRVar> order;
  for (const auto& side : block) {
    order.empty() ? sum.update().vectorize(side.first) : sum.update().unroll(side.first);
    order.emplace_back(side.first);
  }
  order.insert(order.end(), {gather.tap.x, gather.tap.y});
  sum.update().reorder(order).unroll(gather.tap.x).never_partition_all();
}

void load_weights_together(Gather& gather, const Var& var) {
  gather.weights.compute_at(gather.sum, gather.tap.x).store_in(MemoryType::Stack).vectorize(var);
}

void accumulate_at(Direct& direct, LoopLevel level) {
  const std::pair lanes(direct.c, direct.lanes), columns(direct.x, direct.horizontal.group),
      rows(direct.y, direct.vertical.group), images(direct.n, direct.images);
  for (Gather* gather : {&direct.depth, &direct.vertical}) {
    if (!gather->defined()) continue;
    accumulate_at(*gather, level, {lanes, columns, rows, images});
    level = LoopLevel(gather->sum, gather->tap.x);
  }
  accumulate_at(direct.horizontal, level, {lanes, columns, images});
}

void unroll_item_at(Periodic& periodic, LoopLevel level, int vector, bool computes_vectors) {
  const auto& at = periodic.at;
  Stage stores = periodic.result.update();
  for (int d = 0; d < 4; ++d)
    d == vector ? stores.vectorize(periodic.store[d]) : stores.unroll(periodic.store[d]);

  auto unroll = [&](Func f, bool in_vectors) {
    f.compute_at(level).store_in(MemoryType::Stack).bound_extent(periodic.item, 1);
    for (int d = 0; d < 4; ++d) (d == vector && in_vectors) ? f.vectorize(at[d]) : f.unroll(at[d]);
  };
  for (size_t axis = periodic.passes.size(); axis-- > 0;) {
    unroll(periodic.passes[axis], computes_vectors);
    level = LoopLevel(periodic.passes[axis], axis < 2 ? at[axis + 2] : periodic.item);
  }
  for (const Func& load : periodic.loads) unroll(load, periodic.loads_vectors);
}

}  // namespace halokern::gen
