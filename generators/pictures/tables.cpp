#include "generators/pictures/tables.h"

#include "generators/numerics/math.h"
#include "generators/pictures/arithmetic.h"
#include "generators/resample/filters.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

// An output's first input, and the weight of the one that lies `k` past it.
struct Taps {
  Expr first;
  std::function<Expr(const Expr& k)> weight;
};

// Rounding is part of the result, so each rule keeps its library's order of operations.
class Rules {
 public:
  Rules(WeightTables& tables, const Expr& column, Expr pairs)
      : t_(tables),
        pairs_(std::move(pairs)),
        inputs_(field(&AxisRecord::inputs)),
        outputs_(field(&AxisRecord::outputs)),
        output_(field(&AxisRecord::first) +
                field(&AxisRecord::direction) * min(column, field(&AxisRecord::count) - 1)),
        rounds_(t_.in.integer("rounds")) {}

  Taps pillow(const Filter& filter) {
    Expr step = f64(inputs_) / f64(outputs_), stretch = max(step, 1);
    const AxisMap map{inputs_, outputs_, step, f64(0.5F), {}, inputs_ == outputs_, stretch};
    const Window window = window_of(filter, map, output_);
    auto shape = [=, &filter, centre = map.position(output_)](const Expr& input) {
      Expr distance = abs((f64(input) - centre + 0.5F) * (1 / stretch));
      return select(input >= window.begin && input < window.end, shape_of(filter, distance), 0);
    };

    // Rounding may let one more tap into a window, which counts here and weighs nothing.
    t_.step = RDom(0, 2 * t_.most_pairs + 1, "step");
    guard(t_.step, t_.step, 2 * pairs_ + 1);
    FuncRef total = t_.per_output(t_.lane, t_.item);
    total = f64(0);
    total += shape(window.begin + t_.step);

    Expr first = window.begin & -field(&AxisRecord::alignment);
    Expr one = f64(1 << u32(t_.axis[t_.axis.fields.table.bits]));
    return {window.begin, [=, sum = Expr(total)](const Expr& k) {
              Expr scaled = shape(first + k) / select(sum == 0, 1, sum) * one;
              return i32(scaled + select(scaled < 0, f64(-0.5F), f64(0.5F)));
            }};
  }

  Taps nearest() {
    Expr pick = field(&AxisRecord::pick), step = f32(inputs_) / f32(outputs_);
    Expr of_opencv = i32(f64(output_) * (1 / (f64(outputs_) / f64(inputs_))));
    Expr of_torchvision = i32(step * (f32(output_) + select(pick == kExactPick, 0.5F, 0.0F)));
    Expr index = select(pick == kPillowPick, pillow_nearest(), pick == kOpenCvPick, of_opencv,
                        of_torchvision);
    return {min(index, inputs_ - 1),
            [](const Expr& k) { return select(k == 0, 1 << kOpenCvBits, 0); }};
  }

  // Pillow adds the step once for each output. Between two powers of two, every addition after the
  // first moves the sum by the same rounded amount, so a round takes all of those at once.
  Expr pillow_nearest() {
    Expr step = f64(inputs_) / f64(outputs_);
    enum { kPosition, kLeft, kAdditions };
    FuncRef walk = t_.per_output(t_.lane, t_.item);
    walk = Tuple(step * 0.5F, f64(output_), f64(0));

    Expr from = walk[kPosition], next = from + step, stride = next + step - next;
    Expr top = 2 * reinterpret<double>(reinterpret<uint64_t>(from) >> 52 << 52);
    Expr planned = min(max(floor((top - next) / stride), 1), walk[kLeft]);
    Expr moved = select(walk[kAdditions] > 0, next + (walk[kAdditions] - 1) * stride, from);
    // A round plans, and then moves, so that no part is read while it changes.
    t_.step = RDom(0, 2, 0, rounds_, "step");
    walk = select(t_.step.x == 0, Tuple(from, walk[kLeft], planned),
                  Tuple(moved, walk[kLeft] - walk[kAdditions], walk[kAdditions]));
    return i32(walk[kPosition]);
  }

  Taps opencv() const {
    Expr position = f32((f64(output_) + 0.5F) * (1 / (f64(outputs_) / f64(inputs_))) - 0.5F);
    Expr first = i32(floor(position));
    // Past an edge the rows are clamped where they are read, and keep their weights.
    Expr is_kept = field(&AxisRecord::is_vertical) != 0 || (first >= 0 && first < inputs_ - 1);
    Expr fraction = select(is_kept, position - floor(position), 0);
    return {select(is_kept, first, clamp(first, 0, inputs_ - 1)), [=](const Expr& k) {
              return i32(round(select(k == 0, 1 - fraction, fraction) * (1 << kOpenCvBits)));
            }};
  }

 private:
  Expr field(int AxisRecord::*name) const { return t_.axis[t_.axis.fields.*name]; }

  WeightTables& t_;
  Expr pairs_, inputs_, outputs_, output_, rounds_;
};

}  // namespace

WeightTables::WeightTables(const Spec& spec, int lanes)
    : vectors(in.integer("most_outputs") / lanes),
      most_pairs(in.integer("most_pairs")),
      axis(in, item, item / vectors) {
  Expr corner = item % vectors * lanes;
  // All axes have as many items as the longest, and those past an axis's end must cost nothing.
  const Table& table = axis.fields.table;
  Expr pairs = select(corner < axis[table.pitch], axis[table.pairs], 0);
  Rules rules(*this, corner + lane, pairs);
  const Filter& filter = *spec.form.filter;
  const Taps taps = filter.antialiases() ? rules.pillow(filter)
                    : filter.picks()     ? rules.nearest()
                                         : rules.opencv();
  weights(lane, k, item) = taps.weight(k);

  Expr axes = in.integer("axes");
  store = RDom(0, lanes, 0, 3, 0, most_pairs, 0, vectors * axes, "store");
  auto stored = [&](const Expr& value) { return with(value, {{lane, store.x}, {item, store.w}}); };
  guard(store, store.z, stored(pairs));

  // Each pair also writes the first input again, which spares a second launch.
  Expr pair = pair_of_halves(weights(lane, 2 * store.z, item), weights(lane, 2 * store.z + 1, item),
                             store.y);
  Expr row = select(store.y == 2, 0, 1 + 2 * store.z + store.y);
  result(Var()) = undef<int>();
  result(stored(as_offset(axis[table.start] + row * axis[table.pitch] + corner) + lane)) =
      stored(select(store.y == 2, taps.first, pair));
  result.update().allow_race_conditions();
  require_dense_rows(result.output_buffer());
}

}  // namespace halokern::gen::pictures
