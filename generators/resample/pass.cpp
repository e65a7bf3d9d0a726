#include "generators/resample/pass.h"

#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

struct Arguments {
  Arguments(AxisPass& pass, const Spec& spec, int group = 1)
      : in(pass.in), spec(spec), table(in.dense(spec.compute_type(), 2, "table", group)) {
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
  ImageParam table;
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
  // Widening to float64 is slow on a GPU, and a few terms lose little in float32.
  const bool adds_runs_first =
      unroll > 1 &&
      (a.has_table() ? spec.compute_type() == Float(32) : a.is_area() && spec.type(0).bytes() == 2);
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
    Expr run = cast(spec.compute_type(), 0);
    for (int further = 0; further < (adds_runs_first ? unroll : 1); ++further) {
      const Expr tap = k + further * lanes + p.lane;
      std::tie(weight, value) = entry(min(tap, a.taps - 1));
      value = select(weight != 0 && tap < a.taps, value, 0);
      run = add_tap(run, weight, value, ZeroWeights::Absent);
    }
    if (adds_runs_first) weight = 1, value = run;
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
  sum = Tuple(std::vector(spec.compute_type() == Float(64) ? 2 : 1, f64(0)));
  sum = add(spec, sum, weight, value);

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
  p.result(p.line, p.o, p.m, p.n) = spec.type(1).round(cast(spec.compute_type(), a.gain * total));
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

LinesPass::LinesPass(const Spec& spec, int lanes, int group, int unroll) {
  const Arguments a(pass, spec, group);
  const bool is_aligned = spec.form.layout == Layout::Aligned;
  const ImageParam& source = pass.source;
  pass.result(pass.line, pass.o, pass.m, pass.n) = undef(spec.type(1).storage);
  const OutputImageParam target = pass.result.output_buffer();
  const Expr lines = source.dim(0).extent(), outputs = target.dim(1).extent();

  // A block takes up to a warp's width of several outputs, whose windows overlap in its cache.
  auto parts_of = [](const Expr& all, const Expr& side) { return max((all + side - 1) / side, 1); };
  const Expr strips = parts_of(lines, 32 * lanes), across = parts_of(lines, strips * lanes);
  Expr rest = item, items = 1;
  auto take = [&](const Expr& count) {
    items *= count;
    const Expr all = std::exchange(rest, rest / max(count, 1));
    return all - rest * count;
  };
  const Expr slot = take(across);
  const Expr own_group = a.first / group + take(parts_of(a.first % group + outputs, group));
  const Expr first_line = take(strips) * across * (is_aligned ? 1 : lanes) + slot;
  place(item) = Tuple(std::vector{first_line, own_group, take(source.dim(2).extent()), rest});
  items *= source.dim(3).extent();

  const Tuple own = place(item);
  const Expr start = Gather::as_index(own[0]),
             leader = within(own[1], a.table.dim(0).extent() / group) * group;
  const Expr line = is_aligned ? min(start, lines / lanes - 1) * lanes + lane
                               : min(start + lane * across, lines - 1);
  const Expr m = within(own[2], source.dim(2).extent()), n = within(own[3], source.dim(3).extent());

  gather.emplace(a.table, a.taps, "lines", spec, Gather::Sum::Selecting, group, unroll);
  loaded(lane, tap, item) =
      source(line, within(gather->index(leader, tap), source.dim(1).extent()), m, n);
  gather->define({lane, member, item}, leader + member,
                 [&](const Expr& k) { return spec.type(0).widen(loaded(lane, k, item)); });

  store = RDom(0, lanes, 0, group, 0, items, "store");
  auto stored = [&](const Expr& e) {
    return with(e, {{lane, store.x}, {member, store.y}, {item, store.z}});
  };
  const Expr output = stored(leader + member) - a.first;
  store.where(output >= 0 && output < outputs);
  pass.result(stored(line), within(output, outputs), stored(m), stored(n)) =
      spec.type(1).round((*gather)({store.x, store.y, store.z}));
  for (const OutputImageParam& buffer : {OutputImageParam(source), target})
    require_whole_vectors(buffer, is_aligned ? lanes : 1);
}

}  // namespace halokern::gen
