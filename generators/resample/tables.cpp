#include "generators/resample/tables.h"

#include "generators/resample/filters.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// Declares one argument for each of three axes, and picks among them.
template <class T>
Expr per_axis(const Tables& tables, const std::string& name, const std::string& group = "") {
  std::vector<Expr> values;
  for (const char* suffix : {"_x", "_y", "_z"})
    values.push_back(tables.in.group(group).scalar(type_of<T>(), name + suffix));
  return mux(tables.axis, values);
}

AxisMap declare_maps(Tables& tables) {
  auto count = [&](const char* name) { return per_axis<int>(tables, name, "maps"); };
  auto number = [&](const char* name) { return per_axis<double>(tables, name, "maps"); };
  return {count("inputs"),   count("outputs"),
          number("step"),    number("phase"),
          number("origin"),  per_axis<bool>(tables, "is_identity", "maps"),
          number("stretch"), tables.in.group("maps").scalar(Float(64), "coefficient")};
}

void declare_rounding(Tables& tables, AxisMap& map) {
  auto number = [&](const std::string& name) {
    return per_axis<double>(tables, "rounding_" + name);
  };
  map.rounding = {number("factor"),
                  number("length"),
                  number("divisor"),
                  number("origin"),
                  number("shift"),
                  number("threshold"),
                  per_axis<int>(tables, "rounding_first")};
}

// Defines `sum` over `vars` as the total weight of the first `taps` taps of a window.
Expr add_up(const Func& sum, const std::vector<Var>& vars, const Window& window, const Expr& taps) {
  RDom tap(0, taps, "tap");
  Expr input = window.begin + tap;
  sum(vars) = cast<double>(0);
  sum(vars) += select(input < window.end, window.weight(input), 0);
  return sum(vars);
}

enum Total { kAll, kBefore, kAfter };

}  // namespace

Tables Tables::of_totals(const Spec& spec) {
  Tables tables;
  const AxisMap axis = declare_maps(tables);
  Window window = window_of(*spec.form.filter, axis, min(tables.o, axis.outputs - 1));
  std::vector<Var> vars = {tables.o, tables.axis};
  if (window.outer_begin.defined()) {
    window.begin = select(tables.row == kAfter, axis.inputs, window.outer_begin);
    window.end = select(tables.row == kBefore, 0, window.outer_end);
    vars.push_back(tables.row);
  }
  tables.result(tables.o, tables.row, tables.axis) =
      add_up(tables.per_target, vars, window, tables.in.integer("most_taps"));
  require_dense_rows(tables.result.output_buffer());
  return tables;
}

Tables Tables::of_weights(const Spec& spec, bool entry_by_entry) {
  Tables tables;
  const Filter& filter = *spec.form.filter;
  AxisMap axis = declare_maps(tables);
  declare_rounding(tables, axis);
  Expr blank_before = per_axis<int>(tables, "blank_before");
  Expr blank_after = per_axis<int>(tables, "blank_after");
  Expr group = per_axis<int>(tables, "group");
  Expr taps = per_axis<int>(tables, "taps");
  Expr transposed = tables.in.scalar(Bool(), "transposed");
  Expr is_opposite = per_axis<bool>(tables, "is_opposite");
  Expr search_steps = tables.in.integer("search_steps");
  Expr search_rate = per_axis<double>(tables, "search_rate");
  Expr search_start = per_axis<double>(tables, "search_start");
  Expr weights_first = tables.in.scalar(Bool(), "weights_first");
  Expr has_inverse = per_axis<bool>(tables, "has_inverse");
  Expr own_taps = tables.in.integer("own_taps");
  const ImageParam totals = tables.in.dense(Float(64), 3, "totals");

  tables.is_forward = !transposed;
  if (entry_by_entry) transposed = transposed != is_opposite;
  Expr sources = select(transposed, axis.outputs, axis.inputs);
  Expr targets = select(transposed, axis.inputs, axis.outputs);
  Expr target = min(tables.o, targets - 1);
  Expr leader = target & -group;
  Expr tap = tables.row - select(weights_first, 0, 1);
  Expr inverts = entry_by_entry ? has_inverse && tap == taps + 1 : cast<bool>(0);

  // Going from an input to the outputs, the search is for the first whose window reaches it or
  // starts at it. Bisecting on the forward rule finds it for any filter, with no inverse to get
  // wrong. The wrapper's bracket only saves it some steps.
  std::vector<Var> shared_by = {tables.o, tables.axis};
  if (entry_by_entry) shared_by.push_back(tables.row);
  Expr searches = transposed != inverts;
  FuncRef first = tables.per_target(shared_by);
  Expr sought = cast<double>(select(inverts, tables.o, leader));
  first = cast<int>(clamp(sought * search_rate + search_start, 0, cast<double>(axis.outputs)));
  RDom halving(0, search_steps, "halving");
  if (entry_by_entry) halving.where(searches);
  Expr guess = min(first + (1 << (search_steps - 1 - halving)), axis.outputs);
  const Window guessed = window_of(filter, axis, guess - 1);
  first = select(select(inverts, guessed.begin < tables.o, guessed.end <= leader), guess, first);
  const Window known =
      window_of(filter, axis, select(inverts, clamp(tables.o, 1, sources) - 1, leader));
  Expr found = select(searches, first, inverts, known.end, known.begin);
  Expr last_first =
      sources - (entry_by_entry ? select(!is_opposite, taps, transposed, 0, 1) : taps);
  first = select(!inverts, min(found, last_first), tables.o == 0, 0, tables.o > last_first, targets,
                 found);

  Expr source = clamp(first + tap, 0, sources - 1);
  Expr input = select(transposed, target, source);
  Expr output = select(transposed, source, target);
  const Window window = window_of(filter, axis, output);
  Expr weight = window.weight(input);
  if (filter.antialiases()) {
    auto total_of = [&](Total part) -> Expr {
      return totals(unsafe_promise_clamped(output, 0, totals.dim(0).max()), static_cast<int>(part),
                    tables.axis);
    };
    Expr total = total_of(kAll);
    if (window.outer_begin.defined()) {
      weight += select(input == 0, total_of(kBefore), 0) +
                select(input == axis.inputs - 1, total_of(kAfter), 0);
    } else if (entry_by_entry) {
      Expr own = add_up(tables.own_total, shared_by, window, own_taps);
      total = only_if(own_taps == 0, total, own);
    }
    weight /= select(total == 0, 1, total);
  }
  Expr is_blank = output < blank_before || output >= axis.outputs - blank_after;
  Expr counts = !is_blank && tap < taps && input >= window.begin && input < window.end;

  if (entry_by_entry) counts = counts && first + tap < sources;

  const Type type = spec.compute_type();
  const Type bits = Int(type.bits());
  tables.result(tables.o, tables.row, tables.axis) =
      select(select(weights_first, tap >= taps, tap < 0 || inverts), cast(bits, first), counts,
             reinterpret(bits, cast(type, weight)), 0);
  entry_by_entry ? allow_any_strides(tables.result.output_buffer())
                 : require_dense_rows(tables.result.output_buffer());
  return tables;
}

}  // namespace halokern::gen
