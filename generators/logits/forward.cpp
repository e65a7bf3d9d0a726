#include "generators/logits/forward.h"

#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

Enlarged::Enlarged(const Spec& spec, Gather::Sum sum, LogitBlock block)
    : block(block),
      rows_per_task(in.group("logits").scalar(Int(32), "rows_per_task")),
      logits(in.group("logits"), spec, block.lanes),
      vertical("vertical", spec, sum, block.rows) {
  in.group("logits").add_table_of(vertical);
}

void Enlarged::enlarge(const Site& at, const Placement& place) {
  Var tap("vertical_tap"), leader("leader");
  Site row = place({x, leader * block.rows, z, c, n});
  row.y = vertical.index(row.y, tap);
  logits.define_rows({x, tap, leader, z, c, n}, row);
  vertical.define({x, y, z, c, n}, place({x, y, z, c, n}).y, [&](const Expr& k) {
    return logits.horizontal({x, k, y / block.rows, z, c, n});
  });
  site = place(at);
  logit = vertical({at.x, at.y, at.z, at.c, at.n});
}

void Enlarged::set_result(const std::vector<Var>& vars, const Tuple& values) {
  result(vars) = values;
  // The other buffers take their bounds from the first.
  allow_any_strides(result.output_buffers().front());
}

LogitMap::LogitMap(const Spec& spec, Gather::Sum sum, LogitBlock block)
    : Enlarged(spec, sum, block) {
  enlarge({x, y, z, c, n});
}

Sweep::Sweep(const Spec& spec, Gather::Sum sum, LogitBlock block)
    : Enlarged(spec, sum, block), k(0, logits.extent(3), "k") {
  enlarge({x, y, z, k, n});
}

Expr Sweep::once_a_pixel(const Expr& value) {
  kept(x, y, z, n) = value;
  return kept(x, y, z, n);
}

PlaneSums::PlaneSums(const Spec& spec, Gather::Sum sum, LogitBlock block)
    : Enlarged(spec, sum, block) {
  const Signature plane = in.group("plane");
  auto number = [&](const char* name) { return plane.scalar(Int(32), name); };
  Expr width = number("width"), height = number("height"), depth = number("depth");
  Expr steps = number("steps"), slot_stride = number("slot_stride"),
       step_stride = number("step_stride");
  step = RDom(0, block.rows, 0, steps, "step");

  Expr across = (width + block.lanes - 1) / block.lanes,
       down = (height + block.rows - 1) / block.rows;
  auto slice_of = [&](const Expr& index) { return index / across / down; };
  Expr index = slot * slot_stride + step.y * step_stride;
  // The intermediates are indexed by block, since `%` would make their bounds inexact.
  enlarge({lane, step.x, index, c, n}, [&](const Site& at) -> Site {
    return {Gather::as_index(at.z % across) * block.lanes + at.x,
            Gather::as_index(at.z / across % down) * block.rows + at.y,
            Gather::as_index(min(slice_of(at.z), depth - 1)), at.c, at.n};
  });
  is_inside_ = site.x < width && site.y < height && slice_of(index) < depth;
}

void PlaneSums::define(const std::vector<Expr>& terms) {
  const std::vector<Var> vars = {lane, slot, c, n};
  sums(vars) = Tuple(std::vector<Expr>(terms.size(), cast(logit.type(), 0)));
  auto current = [&] { return terms.size() == 1 ? Tuple(Expr(sums(vars))) : Tuple(sums(vars)); };
  Tuple next = current();
  for (size_t i = 0; i < terms.size(); ++i)
    next[i] = select(is_inside_, next[i] + terms[i], next[i]);
  sums(vars) = next;
  set_result(vars, current());
}

}  // namespace halokern::gen
