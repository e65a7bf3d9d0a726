#include "generators/resample/pass.h"

#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

struct Arguments {
  Arguments(AxisPass& pass, const Spec& spec) : in(pass.in), spec(spec) {
    pass.source = pass.in.strided(spec.type(0).storage, 4, "source");
  }

  bool has_table() const { return spec.form.filter == nullptr; }
  bool is_area() const { return AxisPass::is_area(spec.form); }

  // The `taps` sources of target `t`, which lie inside the axis. An area has only its own, and of a
  // table's this gives just the first.
  Window window(const Expr& t, const Expr& is_transposed) const {
    if (has_table()) {
      Expr entry = table(unsafe_promise_clamped(t, 0, table.dim(0).max()), 0);
      return {Gather::as_index(Gather::index_in(entry)), {}, {}};
    }
    const Filter& filter = *spec.form.filter;
    if (is_area()) return window_of(filter, map, t);

    Expr last = select(is_transposed, map.outputs, map.inputs) - taps;
    Expr begin = clamp(i32(f64(t) * rate + start), 0, last);
    if (filter.picks()) begin = select(is_transposed, begin, map.nearest(t));
    auto weight = [=, &filter](const Expr& source) {
      Expr o = select(is_transposed, source, t), i = select(is_transposed, t, source);
      return filter.picks() ? f64(map.nearest(o) == i) : window_of(filter, map, o).weight(i);
    };
    return {begin, begin + taps, weight};
  }

  Expr count(const char* name) { return in.integer(name); }
  Expr number(const char* name) { return in.scalar(Float(64), name); }

  Signature& in;
  const Spec& spec;
  ImageParam table = in.dense(spec.compute_type(), 2, "table");
  Expr first = count("first"), taps = count("taps");
  Expr halvings = count("halvings"), span = count("span"), gain = number("gain");
  AxisMap map{count("inputs"), count("outputs"), number("step"),
              number("phase"), number("origin"), cast<bool>(0)};
  // Without a table, the window of target t starts at rate * t + start.
  Expr transposed = in.scalar(Bool(), "transposed"), rate = number("rate"), start = number("start");
};

// Any sum is exact enough in float64, unless that is the type itself.
Tuple add(const Spec& spec, const FuncRef& sum, const Expr& weight, const Expr& value) {
  if (spec.compute_type() == Float(64)) return add_compensated_tap(sum, weight, value);
  return Tuple(add_tap(sum, f64(weight), f64(value), ZeroWeights::Absent));
}

}  // namespace

AxisPass AxisPass::gather(const Spec& spec, int unroll, bool sums_runs) {
  const int lanes = lanes_of(spec.form);
  AxisPass p;
  const Arguments a(p, spec);
  p.span = a.span;
  const bool is_plain = spec.form.layout == Layout::Aligned;  // its sum is in float32
  // Widening to float64 is slow on a GPU, and a few 16-bit terms lose nothing in float32.
  const bool adds_runs_first =
      sums_runs || (a.is_area() && spec.type(0).bytes() == 2 && unroll > 1);
  p.tap = RDom(0, adds_runs_first ? 1 : unroll, 0, (a.span - 1) / (lanes * unroll) + 1, "tap");
  Expr whole = (a.first + p.o) >> u32(a.halvings);
  Expr part = a.first + p.o - (whole << u32(a.halvings));
  Expr line = p.line;
  if (lanes > 1) {  // a schedule may take whole blocks of these windows
    whole = min(whole, select(a.transposed, a.map.inputs, a.map.outputs) - 1);
    line = min(line, p.source.dim(0).max());
  }
  Expr k = part * a.span + (p.tap.y * unroll + p.tap.x) * lanes;
  auto load = [&](const Expr& index) {
    return spec.type(0).widen(
        p.source(line, unsafe_promise_clamped(index, 0, p.source.dim(1).max()), p.m, p.n));
  };

  if (!a.has_table() && !a.is_area()) p.is_transposed = a.transposed;
  const Window window = a.window(whole, a.transposed);
  Expr weight, value;
  auto entry = [&](const Expr& tap) {
    const Expr inside = unsafe_promise_clamped(tap, 0, a.taps - 1);
    return std::pair(a.table(unsafe_promise_clamped(whole, 0, a.table.dim(0).max()), 1 + inside),
                     load(window.begin + inside));
  };
  if (sums_runs) {
    const Var run("run");
    p.within_run = RDom(0, unroll, "within_run");
    const Expr step = run * unroll + p.within_run;
    p.within_run.where(step < a.span);
    const Expr tap = part * a.span + step;
    std::tie(weight, value) = entry(min(tap, a.taps - 1));
    FuncRef sum = p.run_sums(p.lane, p.line, p.o, p.m, p.n, run);
    sum = f32(0);
    sum = add_tap(sum, select(tap < a.taps, weight, 0), value, skipping_for(spec.target));
    weight = 1;
    value = p.run_sums(p.lane, p.line, p.o, p.m, p.n, p.tap.y);
  } else if (a.has_table()) {
    Expr tap = min(k + p.lane, a.taps - 1);
    std::tie(weight, value) = entry(tap);
    if (is_plain) {
      weight = select(tap == k, weight, 0);
    } else {
      value = select(weight != 0 && tap == k + p.lane, value, 0);
    }
  } else {
    // An area's divisions are worth sharing among the lines.
    Tuple own(window.begin, window.end, a.is_area() ? window.weight(0) : f64(0));
    if (a.is_area()) {
      p.window(p.o) = own;
      own = p.window(p.o);
    }
    // The last vector moves inwards, and leaves out what the one before it had.
    auto term = [&](int further) {
      Expr wanted = own[0] + k + further * lanes;
      Expr index = min(wanted, own[1] - lanes) + p.lane;
      weight = a.is_area() ? own[2] : window.weight(index);
      return select(a.is_area() ? index >= wanted : index >= wanted && weight != 0, load(index), 0);
    };
    if (adds_runs_first) {
      value = unrolled_sum(
          unroll, [&](int) { return 1.0F / static_cast<float>(unroll); }, term,
          ZeroWeights::Absent);
      weight *= unroll;
    } else {
      value = term(0);
    }
  }

  FuncRef sum = p.sums(p.lane, p.line, p.o, p.m, p.n);
  sum = Tuple(std::vector(spec.compute_type() == Float(64) ? 2 : 1, is_plain ? f32(0) : f64(0)));
  sum = is_plain ? Tuple(add_tap(sum, weight, value, ZeroWeights::Skipped))
                 : add(spec, sum, weight, value);

  auto add_up = [&](const Func& f, const Expr& from, int count, int distance) {
    Expr total;
    for (int i = 0; i < count; ++i) {
      const FuncRef at = f(from + i * distance, p.line, p.o, p.m, p.n);
      Expr term = at.size() > 1 ? Expr(at[0]) : Expr(at);
      total = i == 0 ? term : total + term;
    }
    return total;
  };
  const int folded_lanes = std::min(lanes, 4);
  p.folded(p.lane, p.line, p.o, p.m, p.n) =
      add_up(p.sums, p.lane, lanes / folded_lanes, folded_lanes);
  Expr total = add_up(p.folded, 0, folded_lanes, 1);
  p.result(p.line, p.o, p.m, p.n) =
      spec.type(1).round(is_plain ? total : cast(spec.compute_type(), a.gain * total));
  allow_any_strides(p.result.output_buffer());
  return p;
}

AxisPass AxisPass::scatter(const Spec& spec, int run) {
  const int lanes = lanes_of(spec.form);
  AxisPass p;
  const Arguments a(p, spec);
  const Element& type = spec.type(1);
  p.result(p.line, p.o, p.m, p.n) = undef(type.storage);
  const bool has_one_run = !a.has_table() && !a.is_area();
  p.tap = RDom(0, run, 0, lanes, 0, has_one_run ? 1 : (a.taps - 1) / (lanes * run) + 1, 0,
               p.source.dim(1).extent(), "tap");
  const Expr k = p.tap.z * run + p.tap.x, o = p.tap.w;
  if (run > 1) p.tap.where(k * lanes < a.taps);
  auto gradient = [&](const Expr& at) {
    return spec.type(0).widen(p.source(p.line, at, p.m, p.n));
  };
  auto target = [&](const Expr& index) {
    return p.result(p.line, unsafe_promise_clamped(index, 0, a.map.inputs - 1), p.m, p.n);
  };

  if (!a.is_area()) {
    Expr begin, weight;
    if (a.has_table()) {
      begin = a.window(a.first + o, cast<bool>(0)).begin;
      weight = a.table(a.first + o, 1 + k);
    } else {
      const Window own = a.window(a.first + p.o, cast<bool>(0));
      auto weight_of = [&](int tap) { return cast(type.compute, own.weight(own.begin + tap)); };
      p.window(p.o) = Tuple(own.begin, weight_of(0), weight_of(1));
      begin = p.window(o)[0];
      weight = select(k == 0, p.window(o)[1], p.window(o)[2]);
    }
    p.tap.where(weight != 0);
    FuncRef sum = target(begin + k);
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
