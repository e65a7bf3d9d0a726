#include "generators/resample/gather.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// The wrapper pads the rows of a table to a multiple of this.
constexpr int kTableAlignment = 16;
constexpr int kMaxLength = 1 << 30;

}  // namespace

Gather::Gather(const Signature& in, const std::string& name, const Spec& spec, Sum kind, int group,
               int unroll)
    : Gather{in.dense(spec.compute_type(), 2, name + "_table", kTableAlignment),
             in.integer(name + "_taps"),
             name,
             spec,
             kind,
             group,
             unroll} {}

Gather::Gather(const ImageParam& table, const Expr& taps, const std::string& name, const Spec& spec,
               Sum kind, int group, int unroll)
    : group(group),
      unroll(unroll),
      weights(name + "_weights"),
      sum(name + "_sum"),
      kind_(kind),
      picks_(spec.form.filter != nullptr),
      skipping_(skipping_for(spec.target)),
      table_(table),
      taps_(taps) {
  tap = RDom(0, unroll, 0, (taps_ + unroll - 1) / unroll, name + "_tap");
}

void Gather::limit_to_one_run() { tap = RDom(0, unroll, 0, 1, sum.name() + "_tap"); }

Expr Gather::as_index(const Expr& value) { return unsafe_promise_clamped(value, 0, kMaxLength); }

Expr Gather::index_in(const Expr& entry) {
  return cast<int>(reinterpret(Int(entry.type().bits()), entry));
}

Expr Gather::first(const Expr& o) const { return index_in(table_(o / group * group, 0)); }

Expr Gather::step(const Expr& k) const { return unroll > 1 ? min(k, taps_ - 1) : k; }

Expr Gather::operator()(const std::vector<Expr>& at) const {
  return kind_ == Sum::Compensated ? Expr(sum(at)[0]) : Expr(sum(at));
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
  weights(weight_vars) = this->weight(o, weight_vars.back());

  Expr weight = weights(at);
  Expr value = source(k);
  Expr zero = cast(weight.type(), 0);

  if (kind_ == Sum::Compensated) {
    sum(vars) = Tuple(zero, zero);
    sum(vars) = add_compensated_tap(sum(vars), weight, value);
    return sum(vars)[0];
  }
  const bool branches = kind_ == Sum::Branching;
  // On x86, != would take a second branch for NaN, which no weight is.
  if (branches) tap.where(weight < 0 || weight > 0);
  sum(vars) = zero;
  if (picks_) {
    sum(vars) = branches ? value : select(weight > 0, value, sum(vars));
    return sum(vars);
  }
  sum(vars) = add_tap(sum(vars), weight, value, branches ? ZeroWeights::Absent : skipping_);
  return sum(vars);
}

}  // namespace halokern::gen
