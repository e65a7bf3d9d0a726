#include "generators/resample/pass.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

struct Arguments {
  Arguments(AxisPass& pass, const Spec& spec)
      : table(pass.in.dense(spec.compute_type(), 2, "table")),
        first(pass.in.scalar(Int(32), "first")),
        taps(pass.in.scalar(Int(32), "taps")),
        map{pass.in.scalar(Int(32), "inputs"),
            pass.in.scalar(Int(32), "outputs"),
            {},
            {},
            {},
            cast<bool>(0)} {
    pass.source = pass.in.strided(spec.type(0).storage, 4, "source");
  }

  Expr index(const Expr& o, const Expr& k) const {
    return Gather::as_index(Gather::index_in(table(first + o, 0))) + k;
  }
  Expr weight(const Expr& o, const Expr& k) const { return table(first + o, 1 + k); }

  ImageParam table;
  Expr first, taps;
  AxisMap map;
};

// Any sum is exact enough in float64, unless that is the type itself.
Tuple add(const Spec& spec, const FuncRef& sum, const Expr& weight, const Expr& value) {
  if (spec.compute_type() == Float(64)) return add_compensated_tap(sum, weight, value);
  return Tuple(add_tap(sum, f64(weight), f64(value), ZeroWeights::Absent));
}

}  // namespace

AxisPass AxisPass::gather(const Spec& spec, int unroll) {
  const int lanes = lanes_of(spec.form);
  AxisPass p;
  const Arguments a(p, spec);
  p.tap = RDom(0, unroll, 0, (a.taps - 1) / (lanes * unroll) + 1, "tap");
  Expr k = p.tap.y * unroll + p.tap.x;
  auto load = [&](const Expr& index) {
    return spec.type(0).widen(
        p.source(p.line, unsafe_promise_clamped(index, 0, p.source.dim(1).max()), p.m, p.n));
  };

  Expr weight, value;
  if (spec.form.filter == nullptr) {
    Expr wanted = k * lanes + p.lane;
    Expr tap = unroll * lanes > 1 ? min(wanted, a.taps - 1) : wanted;
    weight = a.weight(p.o, tap);
    value = select(weight != 0 && tap == wanted, load(a.index(p.o, tap)), 0);
  } else {
    const Window area = window_of(*spec.form.filter, a.map, a.first + p.o);
    p.window(p.o) = Tuple(area.begin, area.end, area.weight(area.begin));
    weight = p.window(p.o)[2];
    // The last vector moves inwards, and leaves out what the one before it had.
    Expr wanted = p.window(p.o)[0] + k * lanes;
    Expr index = min(wanted, p.window(p.o)[1] - lanes) + p.lane;
    value = select(index >= wanted, load(index), 0);
  }

  const int parts = spec.compute_type() == Float(64) ? 2 : 1;
  FuncRef sum = p.sums(p.lane, p.line, p.o, p.m, p.n);
  sum = Tuple(std::vector(parts, f64(0)));
  sum = add(spec, sum, weight, value);

  auto add_up = [&](const Func& f, const Expr& from, int count, int distance) {
    Expr total;
    for (int i = 0; i < count; ++i) {
      const FuncRef at = f(from + i * distance, p.line, p.o, p.m, p.n);
      Expr part = at.size() > 1 ? Expr(at[0]) : Expr(at);
      total = i == 0 ? part : total + part;
    }
    return total;
  };
  const int folded_lanes = std::min(lanes, 4);
  p.folded(p.lane, p.line, p.o, p.m, p.n) =
      add_up(p.sums, p.lane, lanes / folded_lanes, folded_lanes);
  p.result(p.line, p.o, p.m, p.n) =
      spec.type(1).round(cast(spec.compute_type(), add_up(p.folded, 0, folded_lanes, 1)));
  allow_any_strides(p.result.output_buffer());
  return p;
}

AxisPass AxisPass::scatter(const Spec& spec, int run) {
  const int lanes = lanes_of(spec.form);
  AxisPass p;
  const Arguments a(p, spec);
  const Element& type = spec.type(1);
  p.result(p.line, p.o, p.m, p.n) = undef(type.storage);
  p.tap = RDom(0, run, 0, lanes, 0, (a.taps - 1) / (lanes * run) + 1, 0, p.source.dim(1).extent(),
               "tap");
  const Expr k = p.tap.z * run + p.tap.x, o = p.tap.w;
  if (run > 1) p.tap.where(k * lanes < a.taps);
  auto gradient = [&](const Expr& at) {
    return spec.type(0).widen(p.source(p.line, at, p.m, p.n));
  };
  auto target = [&](const Expr& index) {
    return p.result(p.line, unsafe_promise_clamped(index, 0, a.map.inputs - 1), p.m, p.n);
  };

  if (spec.form.filter == nullptr) {
    Expr weight = a.weight(o, k);
    p.tap.where(weight != 0);
    FuncRef sum = target(a.index(o, k));
    sum = type.round(add_tap(type.widen(sum), weight, gradient(o), ZeroWeights::Absent));
  } else {
    // Neighbouring windows share one input or none, and the later one writes it.
    auto area = [&](const Expr& at) { return window_of(*spec.form.filter, a.map, a.first + at); };
    const Window own = area(p.o), before = area(max(p.o - 1, -a.first));
    Expr shares = a.first + p.o > 0 && before.end > own.begin;
    p.window(p.o) = Tuple(own.begin, area(p.o + 1).begin, cast(type.compute, own.weight(0)),
                          cast(type.compute, select(shares, before.weight(0), 0)));
    const Tuple w(p.window(o));
    Expr index = min(w[0] + k * lanes, w[1] - lanes) + p.tap.y;
    Expr share = add_tap(cast(type.compute, 0), w[2], gradient(o), ZeroWeights::Absent);
    Expr joint = add_tap(share, w[3], gradient(max(o - 1, -a.first)), ZeroWeights::Skipped);
    target(index) = select(index == w[0], type.round(joint), type.round(share));
  }
  allow_any_strides(p.result.output_buffer());
  return p;
}

}  // namespace halokern::gen
