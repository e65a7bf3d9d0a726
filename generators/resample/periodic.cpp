#include "generators/resample/periodic.h"

#include "generators/numerics/math.h"
#include "generators/patterns/buffers.h"
#include "generators/resample/filters.h"

namespace halokern::gen {

using namespace Halide;

namespace {

constexpr int kC = 0, kX = 1;

// The filter's matrix for a short axis, which shows both ends and the pattern between them.
class Pattern {
 public:
  explicit Pattern(const PeriodicForm& form) : factor_(form.factor), matrix_(matrix_of(form)) {}

  enum Place { First = 0, Middle = 4, Last = 7 };
  // Of the input at `place`, in the output `offset` past the first that it covers.
  double weight(Place place, int offset) const {
    const int o = place * factor_ + offset;
    return o >= 0 && o < matrix_.width() ? matrix_(o, place) : 0;
  }
  // How many outputs an input reaches on each side of those that it covers.
  int reach() const {
    int count = 0;
    while (weight(Middle, -count - 1) != 0) ++count;
    return count;
  }

 private:
  static Buffer<double> matrix_of(const PeriodicForm& form) {
    static std::map<std::pair<std::string, int>, Buffer<double>> known;
    Buffer<double>& matrix = known[{form.filter, form.factor}];
    if (matrix.defined()) return matrix;
    constexpr int kInputs = Last + 1;
    const Axis axis{kInputs, kInputs * form.factor, Expr(1.0 / form.factor), Expr(0.0),
                    cast<bool>(0)};
    Var o("o"), i("i");
    const Window window = filter_named(form.filter).window(axis, o);
    Func weights("weights");
    weights(o, i) = select(i >= window.begin && i < window.end, cast<double>(window.weight(i)), 0);
    return matrix = weights.realize({kInputs * form.factor, kInputs});
  }

  int factor_;
  Buffer<double> matrix_;
};

// The sum of weight(k) * value(k) over the taps whose weight is not always 0.
class WeightedSum {
 public:
  void add(const Expr& weight, const Expr& value) {
    if (Internal::is_const_one(weight)) {
      sum_ = sum_.defined() ? sum_ + value : value;
    } else if (!Internal::is_const_zero(weight)) {
      sum_ = sum_.defined() ? math::multiply_add(weight, value, sum_) : weight * value;
    }
  }
  const Expr& total() const { return sum_; }

 private:
  Expr sum_;
};

class Builder {
 public:
  Builder(Periodic& periodic, const Spec& spec, bool spreads, const std::array<int, 4>& block)
      : p_(periodic),
        form_(spec.form),
        pattern_(form_),
        type_(spec.type(0)),
        spreads_(spreads),
        along_rows_(form_.layout != "channels"),
        block_(block),
        source_(type_.storage, 5, "source") {
    // Items count along memory. At an edge, a block moves inwards and repeats some of its
    // neighbour.
    Expr rest = p_.item;
    for (int d = 0; d < 4; ++d) {
      const int axis = along_rows_ ? (d + 1) % 4 : d;
      Expr blocks = max((size_[axis] + block_[axis] - 1) / block_[axis], 1);
      Expr start = (rest - rest / blocks * blocks) * block_[axis];
      origin_[axis] = d == 0 ? start : min(start, size_[axis] - block_[axis]);
      rest /= blocks;
    }
    image_ = rest;
    p_.arguments = {p_.items_per_task, source_,  size_[0], size_[1],
                    size_[2],          size_[3], items_,   scale_};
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
    loaded(arguments()) = zero_if(is_outside, source_(in_memory_order(at, image_)));
    return p_.loads.emplace_back(loaded);
  }

  // Indices stop at the edges. Rows of the larger tensor come in vectors: the block's own, and one
  // on each side.
  Func load() {
    Expr stored;
    const Var& x = p_.at[kX];
    const int width = source_block(kX);
    if (spreads_ || !along_rows_) {
      stored = load_from({})(arguments());
    } else {
      stored =
          load_from(origin_[kX] * form_.factor + x)
              .bound(x, 0, width)(p_.at[0], clamp(x, 0, width - 1), p_.at[2], p_.at[3], p_.item);
      int side = 1;
      while (side < pattern_.reach()) side *= 2;
      for (const int start : {-side, width}) {
        if (pattern_.reach() == 0) break;
        Expr vector = origin_[kX] * form_.factor / side + start / side;
        Expr last = size_[kX] * form_.factor / side - 1;
        Func beside =
            load_from(clamp(vector, 0, last) * side + x, start < 0 ? vector < 0 : vector > last)
                .bound(x, 0, side);
        stored = select(start < 0 ? x < 0 : x >= width,
                        moved(beside, kX, clamp(x - start, 0, side - 1)), stored);
      }
    }
    require_dense_rows(source_, spreads_ && along_rows_ ? 1 : source_block(along_rows_ ? kX : kC));
    Func widened("widened");
    widened(arguments()) = zero_if(is_outside(kX) && !along_rows_, type_.widen(stored));
    return widened;
  }

  // An index that stops at the edge is just what the filters define there.
  Expr spread(const Func& source, int axis) const {
    const Var& o = p_.at[axis];
    const int radius = (pattern_.reach() + form_.factor - 1) / form_.factor;
    std::vector<Expr> phases;
    for (int phase = 0; phase < form_.factor; ++phase) {
      WeightedSum sum;
      for (int k = -radius; k <= radius; ++k) {
        Expr value = moved(source, axis, o / form_.factor + k);
        sum.add(math::constant(value, pattern_.weight(Pattern::Middle, phase - k * form_.factor)),
                value);
      }
      phases.push_back(sum.total());
    }
    return mux(o % form_.factor, phases);
  }

  // The two ends take the weight that stopped at them.
  Expr collect(const Func& source, int axis) const {
    const Var& i = p_.at[axis];
    Expr is_first = i == 0 && origin_[axis] == 0;
    Expr is_last = i == block_[axis] - 1 && origin_[axis] == size_[axis] - block_[axis];
    WeightedSum sum;
    for (int k = -pattern_.reach(); k < form_.factor + pattern_.reach(); ++k) {
      Expr value = moved(source, axis, i * form_.factor + k);
      const double middle = pattern_.weight(Pattern::Middle, k);
      Expr weight = math::constant(value, middle);
      for (const auto& [place, is_there] :
           {std::pair(Pattern::First, is_first), {Pattern::Last, is_last}}) {
        const double end = pattern_.weight(place, k);
        if (end != 0 && end != middle)
          weight = select(is_there, math::constant(value, end), weight);
      }
      sum.add(weight, value);
    }
    return sum.total();
  }

  void store(const Func& values) {
    Region region;
    for (int axis = 0; axis < 4; ++axis) region.emplace_back(0, block_[axis] * target_factor(axis));
    region.emplace_back(0, items_);
    p_.store = RDom(region, "store");
    const RDom& r = p_.store;
    auto of_item = [&](const Expr& e) { return Internal::substitute(p_.item.name(), r[4], e); };

    std::vector<Expr> at(4);
    for (int axis = 0; axis < 4; ++axis)
      at[axis] = of_item(origin_[axis]) * target_factor(axis) + r[axis];
    Expr value = values(r[0], r[1], r[2], r[3], r[4]);
    p_.result(Var(), Var(), Var(), Var(), Var()) = undef(type_.storage);
    p_.result(in_memory_order(at, of_item(image_))) =
        type_.round(spreads_ ? value : scale_ * value);
    p_.result.update().allow_race_conditions();
    require_dense_rows(p_.result.output_buffer(),
                       along_rows_ ? block_[kX] * target_factor(kX) : block_[kC]);
  }

  Periodic& p_;
  PeriodicForm form_;
  Pattern pattern_;
  Element type_;
  bool spreads_, along_rows_;
  std::array<int, 4> block_;
  ImageParam source_;
  std::array<Param<int>, 4> size_ = {Param<int>("channels"), Param<int>("width"),
                                     Param<int>("height"), Param<int>("depth")};
  Param<int> items_{"items"};
  Param<float> scale_{"scale"};
  std::array<Expr, 4> origin_;  // of the item, in the smaller tensor
  Expr image_;
};

}  // namespace

PeriodicForm::PeriodicForm(const std::string& name) {
  const std::vector<std::string> words = Internal::split_string(name, "_");
  filter = words.at(0);
  factor = std::stoi(words.at(1).substr(1));
  axes = std::stoi(words.at(2));
  layout = words.at(3);
}

Periodic::Periodic(const Spec& spec, Direction direction, const std::array<int, 4>& block)
    : direction(direction) {
  Builder(*this, spec, direction == Direction::Spread, block).build();
}

void Periodic::keep_in_registers(LoopLevel level, int vector) {
  Stage stores = result.update();
  for (int d = 0; d < 4; ++d) d == vector ? stores.vectorize(store[d]) : stores.unroll(store[d]);

  auto unroll = [&](Func f, bool in_vectors) {
    f.compute_at(level).store_in(MemoryType::Stack).bound_extent(item, 1);
    for (int d = 0; d < 4; ++d) d == vector&& in_vectors ? f.vectorize(at[d]) : f.unroll(at[d]);
  };
  for (size_t axis = passes.size(); axis-- > 0;) {
    unroll(passes[axis], vector == kC);
    level = LoopLevel(passes[axis], axis < 2 ? at[axis + 2] : item);
  }
  for (const Func& load : loads) unroll(load, vector == kC || direction == Direction::Collect);
}

}  // namespace halokern::gen
