#include "generators/resample/gather.h"

#include "generators/numerics/math.h"
#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// The wrapper pads the rows of a table to a multiple of this.
constexpr int kTableAlignment = 16;
constexpr int kMaxLength = 1 << 30;

}  // namespace

ResampleForm::ResampleForm(const std::string& name)
    : axes(Internal::ends_with(name, "_1d")   ? 1
           : Internal::ends_with(name, "_2d") ? 2
                                              : 3),
      aligned(Internal::starts_with(name, "aligned")),
      strided(name == "strided"),
      compensated(strided || name == "compensated") {}

Gather::Gather(const std::string& name, const Spec& spec, int group, int unroll)
    : group(group),
      unroll(unroll),
      weights(name + "_weights"),
      sum(name + "_sum"),
      on_cuda_(spec.on_cuda()),
      compensated_(ResampleForm(spec.form).compensated),
      table_(spec.compute_type(), 2, name + "_table"),
      taps_(name + "_taps") {
  require_dense_rows(table_, kTableAlignment);
  tap = RDom(0, unroll, 0, (taps_ + unroll - 1) / unroll, name + "_tap");
}

Expr Gather::as_index(const Expr& value) { return unsafe_promise_clamped(value, 0, kMaxLength); }

Expr Gather::first(const Expr& o) const {
  Expr bits = table_(o / group * group, 0);
  return cast<int>(reinterpret(Int(bits.type().bits()), bits));
}

Expr Gather::step(const Expr& k) const { return unroll > 1 ? min(k, taps_ - 1) : k; }

Expr Gather::operator()(const std::vector<Expr>& at) const {
  return compensated_ ? Expr(sum(at)[0]) : Expr(sum(at));
}

Expr Gather::define(const std::vector<Var>& vars, const Expr& o,
                    const std::function<Expr(const Expr&)>& source) {
  Expr k = tap.y * unroll + tap.x;
  std::vector<Var> weight_vars;
  std::copy_if(vars.begin(), vars.end(), std::back_inserter(weight_vars),
               [&](const Var& var) { return Internal::expr_uses_var(o, var.name()); });
  std::vector<Expr> at(weight_vars.begin(), weight_vars.end());
  at.push_back(k);
  weight_vars.emplace_back("tap");
  weights(weight_vars) = table_(o, 1 + weight_vars.back());

  Expr weight = weights(at);
  Expr value = source(k);
  Expr zero = cast(weight.type(), 0);

  // Taps of weight 0 are skipped, so that a NaN outside the window stays outside.
  if (!compensated_) {
    sum(vars) = zero;
    // A GPU skips one instruction for free. On a CPU a mask costs more than a branch.
    if (!on_cuda_) tap.where(weight != 0);
    Expr next = math::multiply_add(weight, value, sum(vars));
    sum(vars) = on_cuda_ ? select(weight != 0, next, sum(vars)) : next;
    return sum(vars);
  }

  // Kahan's sum. An infinite total has no error to carry, and must not turn into NaN.
  sum(vars) = Tuple(zero, zero);
  Expr total = sum(vars)[0];
  Expr term = select(weight != 0, weight * value, 0) - sum(vars)[1];
  Expr next = total + term;
  sum(vars) = Tuple(next, select(is_finite(next), next - total - term, 0));
  return sum(vars)[0];
}

void Gather::append_arguments(std::vector<Argument>& arguments) const {
  arguments.insert(arguments.end(), {table_, taps_});
}

void Gather::accumulate_at(const LoopLevel& level, const std::vector<std::pair<Var, int>>& block) {
  sum.compute_at(level).store_in(MemoryType::Stack);
  for (const Var& var : sum.args()) {
    const auto sized = std::find_if(block.begin(), block.end(),
                                    [&](const auto& side) { return side.first.same_as(var); });
    const int extent = sized == block.end() ? 1 : sized->second;
    if (extent > 0) sum.bound_extent(var, extent);
  }

  std::vector<VarOrRVar> order;
  for (const auto& side : block) {
    for (Stage stage : {Stage(sum), sum.update()}) {
      order.empty() ? stage.vectorize(side.first) : stage.unroll(side.first);
    }
    order.emplace_back(side.first);
  }
  order.insert(order.end(), {tap.x, tap.y});
  sum.update().reorder(order).unroll(tap.x).never_partition_all();
}

void Gather::load_weights_together(const Var& var) {
  weights.compute_at(sum, tap.x).store_in(MemoryType::Stack).vectorize(var);
}

}  // namespace halokern::gen
