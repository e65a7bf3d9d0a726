#include "generators/resample/periodic.h"

#include "generators/resample/ends.h"
#include "generators/resample/filters.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

namespace {

constexpr int kC = 0, kX = 1;

// The filter's matrix for a short axis, which shows both ends and the pattern between them.
class Pattern {
 public:
  explicit Pattern(const Form& form) : form_(form) {}

  enum Place { First = 0, Middle = 4, Last = 7 };
  // Of the input at `place`, in the output `offset` past the first that it covers.
  double weight(Place place, int offset) const {
    constexpr int kInputs = Last + 1;
    const int factor = form_.factor, o = place * factor + offset;
    if (o < 0 || o >= kInputs * factor) return 0;
    // In float32, which is exact here, and in which the simplifier knows floor.
    const AxisMap map{kInputs,
                      kInputs * factor,
                      1.0F / factor,
                      form_.asymmetric ? 0.0F : 0.5F,
                      form_.asymmetric ? Expr(0.5F) : Expr(),
                      cast<bool>(0)};
    const Window window = window_of(*form_.filter, map, o);
    const Expr input = static_cast<int>(place);
    const Expr weight = cast<double>(window.weight(input));
    return Internal::as_const_float(
               Internal::simplify(select(input >= window.begin && input < window.end, weight, 0)))
        .value();
  }
  // How many outputs an input reaches on each side of those that it covers.
  int reach() const {
    int count = 0;
    while (weight(Middle, -count - 1) != 0) ++count;
    return count;
  }

 private:
  Form form_;
};

class Builder {
 public:
  Builder(Periodic& periodic, const Spec& spec, bool spreads, const Periodic::Item& shape)
      : p_(periodic),
        form_(spec.form),
        pattern_(form_),
        ends_(p_.in, spec),
        spreads_(spreads),
        along_rows_(!form_.runs_along_channels()),
        is_aligned_(shape.is_aligned),
        sweeps_channels_(shape.sweeps_channels),
        block_(shape.block) {
    // Items count along memory. At an edge, a block moves inwards and repeats some of its
    // neighbour.
    Expr rest = p_.item;
    for (int d = sweeps_channels_ ? 1 : 0; d < 4; ++d) {
      const int axis = along_rows_ ? (d + 1) % 4 : d;
      Expr blocks = max((size_[axis] + block_[axis] - 1) / block_[axis], 1);
      Expr start = (rest - rest / blocks * blocks) * block_[axis];
      origin_[axis] = d == 0 && is_aligned_ ? start : min(start, size_[axis] - block_[axis]);
      rest /= blocks;
    }
    image_ = rest;
    ends_.refuse_strided_ends();
  }

  void build() {
    Func values = load();
    for (int axis = kX; axis <= form_.axes; ++axis) {
      Func pass("pass");
      pass(arguments()) =
          zero_if(is_outside(axis + 1), spreads_ ? spread(values, axis) : collect(values, axis));
      p_.passes.push_back(values = pass);
    }
    store(values);
  }

 private:
  int factor(int axis) const { return axis >= kX && axis <= form_.axes ? form_.factor : 1; }
  int source_factor(int axis) const { return spreads_ ? 1 : factor(axis); }
  int target_factor(int axis) const { return spreads_ ? factor(axis) : 1; }
  Expr constant(double value) const { return Internal::make_const(ends_.source.compute, value); }
  int source_block(int axis) const { return block_[axis] * source_factor(axis); }

  std::vector<Expr> arguments() const { return {p_.at[0], p_.at[1], p_.at[2], p_.at[3], p_.item}; }
  Expr moved(const Func& f, int axis, const Expr& index) const {
    std::vector<Expr> at = arguments();
    at[axis] = index;
    return f(at);
  }
  std::vector<Expr> in_memory_order(std::vector<Expr> at, const Expr& image) const {
    if (along_rows_) std::rotate(at.begin(), at.begin() + 1, at.end());
    at.push_back(image);
    return at;
  }

  // A gradient finds nothing beyond the edges.
  Expr is_outside(int axis) const {
    if (spreads_ || axis > form_.axes) return cast<bool>(0);
    const Var& index = p_.at[axis];
    Expr position = origin_[axis] * form_.factor + index;
    return (index < 0 && position < 0) ||
           (index >= source_block(axis) && position >= size_[axis] * form_.factor);
  }
  static Expr zero_if(const Expr& condition, const Expr& value) {
    return select(condition, cast(value.type(), 0), value);
  }

  Func load_from(const Expr& column, const Expr& is_outside = cast<bool>(0)) {
    std::vector<Expr> at(4);
    for (int axis = 0; axis < 4; ++axis) {
      at[axis] = origin_[axis] * source_factor(axis) + p_.at[axis];
      if (factor(axis) > 1) at[axis] = clamp(at[axis], 0, size_[axis] * source_factor(axis) - 1);
    }
    if (column.defined()) at[kX] = column;
    Func loaded("loaded");
    Expr stored = zero_if(is_outside, p_.source(in_memory_order(at, image_)));
    loaded(arguments()) = is_aligned_ ? stored : ends_.load(stored);
    return p_.loads.emplace_back(loaded);
  }

  // The `side` columns of the source that begin `start` past the block's first.
  Func load_beside(int start, int side) {
    const Var& x = p_.at[kX];
    if (spreads_) return load_from(clamp(origin_[kX] + start + x, 0, size_[kX] - 1));
    Expr vector = origin_[kX] * form_.factor / side + start / side;
    Expr last = size_[kX] * form_.factor / side - 1;
    return load_from(clamp(vector, 0, last) * side + x, start < 0 ? vector < 0 : vector > last);
  }

  // A row in vectors: the block's own, and one on each side.
  Expr load_row() {
    const Var& x = p_.at[kX];
    const int width = source_block(kX);
    auto within = [&](Func f, int start, int extent) {
      return moved(f.bound(x, 0, extent), kX, clamp(x - start, 0, extent - 1));
    };
    Expr row = within(load_from(origin_[kX] * source_factor(kX) + x), 0, width);
    if (pattern_.reach() == 0) return row;
    int side = 1;
    while (side * target_factor(kX) < pattern_.reach()) side *= 2;
    row = select(x < 0, within(load_beside(-side, side), -side, side), row);
    return select(x >= width, within(load_beside(width, side), width, side), row);
  }

  // Indices stop at the edges. An aligned spread loads its rows element by element.
  Func load() {
    p_.loads_vectors = !(along_rows_ && spreads_ && is_aligned_);
    Expr loaded = along_rows_ && p_.loads_vectors ? load_row() : load_from({})(arguments());
    require_dense_rows(p_.source,
                       p_.loads_vectors && is_aligned_ ? source_block(along_rows_ ? kX : kC) : 1);
    Func widened("widened");
    widened(arguments()) =
        is_aligned_ ? zero_if(is_outside(kX) && !along_rows_, ends_.load(loaded)) : loaded;
    return widened;
  }

  // An index that stops at the edge is just what the filters define there.
  Expr spread(const Func& source, int axis) const {
    const Var& o = p_.at[axis];
    const int factor = form_.factor, reach = pattern_.reach();
    Expr first = (o - reach) / factor;
    if (reach == 0) return moved(source, axis, first);
    auto weight = [&](int tap) {
      std::vector<Expr> by_phase(factor);
      for (int phase = 0; phase < factor; ++phase)
        by_phase[phase] = constant(pattern_.weight(Pattern::Middle, phase + reach - tap * factor));
      return mux((o - reach) % factor, by_phase);
    };
    auto value = [&](int tap) { return moved(source, axis, first + tap); };
    Expr sum = unrolled_sum(2 * reach / factor + 1, weight, value, ZeroWeights::Absent);
    // An output that lies on an input has no other tap.
    return form_.asymmetric ? select(o % factor == 0, moved(source, axis, o / factor), sum) : sum;
  }

  // The two ends take the weight that stopped at them.
  Expr collect(const Func& source, int axis) const {
    const Var& i = p_.at[axis];
    Expr is_first = i == 0 && origin_[axis] == 0;
    Expr is_last = i == block_[axis] - 1 && origin_[axis] == size_[axis] - block_[axis];
    const int reach = pattern_.reach();
    auto weight = [&](int tap) {
      // A mean is scaled as it is added up, so that no sum on the way overflows.
      if (reach == 0 && axis == kX) return cast(ends_.source.compute, scale_);
      const double middle = pattern_.weight(Pattern::Middle, tap - reach);
      Expr chosen = constant(middle);
      for (const auto& [place, is_there] :
           {std::pair(Pattern::First, is_first), {Pattern::Last, is_last}}) {
        const double end = pattern_.weight(place, tap - reach);
        if (end != 0 && end != middle) chosen = select(is_there, constant(end), chosen);
      }
      return chosen;
    };
    auto value = [&](int tap) { return moved(source, axis, i * form_.factor + (tap - reach)); };
    return unrolled_sum(form_.factor + 2 * reach, weight, value, ZeroWeights::Absent);
  }

  void store(const Func& values) {
    Region region;
    for (int axis = 0; axis < 4; ++axis) region.emplace_back(0, block_[axis] * target_factor(axis));
    if (sweeps_channels_) region[kC].extent = size_[kC] / block_[kC] * block_[kC];
    region.emplace_back(0, items_);
    p_.store = RDom(region, "store");
    const RDom& r = p_.store;
    auto of_item = [&](const Expr& e) { return Internal::substitute(p_.item.name(), r[4], e); };

    std::vector<Expr> at(4);
    for (int axis = 0; axis < 4; ++axis)
      at[axis] = of_item(origin_[axis]) * target_factor(axis) + r[axis];
    Expr value = values(r[0], r[1], r[2], r[3], r[4]);
    p_.result(Var(), Var(), Var(), Var(), Var()) = undef(ends_.target.storage);
    p_.result(in_memory_order(at, of_item(image_))) = ends_.store(value);
    p_.result.update().allow_race_conditions();
    const int lanes = along_rows_ ? block_[kX] * target_factor(kX) : block_[kC];
    require_dense_rows(p_.result.output_buffer(), is_aligned_ ? lanes : 1);
  }

  Periodic& p_;
  Form form_;
  Pattern pattern_;
  Ends ends_;
  bool spreads_, along_rows_, is_aligned_, sweeps_channels_;
  std::array<int, 4> block_;
  std::array<Expr, 4> size_ = {p_.in.integer("channels"), p_.in.integer("width"),
                               p_.in.integer("height"), p_.in.integer("depth")};
  Expr items_ = p_.in.integer("items"), scale_ = p_.in.scalar(Float(32), "scale");
  std::array<Expr, 4> origin_ = {0, 0, 0, 0};  // of the item, in the smaller tensor
  Expr image_;
};

}  // namespace

Periodic::Periodic(const Spec& spec, Direction direction, const Item& shape)
    : source(in.strided(spec.type(0).storage, 5, "source")) {
  Builder(*this, spec, direction == Direction::Spread, shape).build();
}

}  // namespace halokern::gen
