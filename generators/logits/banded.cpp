#include "generators/logits/banded.h"

#include "generators/logits/composition.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

enum Corner { kColumns, kRows, kSlice };  // the first two count in blocks

bool shares_taps(const Form& form) { return form.layout != Layout::Strided && form.taps == 0; }

}  // namespace

Banded::Banded(const Spec& spec, LogitBlock block, int spacing)
    : block(block),
      type(spec.type(0)),
      source(in.group("banded").strided(type.storage, 5, "source")),
      horizontal(in.group("banded"), "horizontal", spec, Gather::Sum::Selecting,
                 shares_taps(spec.form) ? block.lanes : 1, std::max(spec.form.taps, 1)),
      vertical(in.group("banded"), "vertical", spec, Gather::Sum::Selecting, block.rows),
      depth(in.group("banded"), "depth", spec, Gather::Sum::Selecting),
      tap(0, vertical.taps(), 0, spec.form.taps > 0 ? 1 : depth.taps(), "tap"),
      form_(spec.form),
      spacing_(spacing) {
  auto number = [&](const char* name) { return in.group("banded").integer(name); };
  width_ = number("width");
  height_ = number("height");
  slices_ = number("slices");
  slots_ = number("slots");
  steps_ = number("steps");
  slot_stride_ = number("slot_stride");
  step_stride_ = number("step_stride");
  count_ = number("count");
  items_per_task = number("items_per_task");
  if (is_picture()) horizontal.limit_to_one_run();
}

// Blocks start at whole multiples, so that they meet the groups of the tables.
void Banded::find_corner(const Region& region) {
  const int unit = spacing_ > 1 ? spacing_ : block.lanes, span = spacing_ * block.lanes;
  Expr left = region.left / unit, top = region.top / block.rows;
  Expr across = (region.right - left * unit + span - 1) / span * spacing_,
       down = (region.bottom + block.rows - 1) / block.rows - top;
  Expr is_empty = region.right <= region.left || region.bottom <= region.top;
  Expr first = item % slots_ * slot_stride_;
  Expr left_over = max(select(is_empty, 0, across * down * slices_) - first, 0);
  step_count(item) = min((left_over + step_stride_ - 1) / step_stride_, steps_);

  Expr number = first + step * step_stride_,
       rows_in_slice = (height_ + block.rows - 1) / block.rows;
  Expr band = i32(u32(number) / u32(across)), column = number - band * across;
  corner(step, item) = Tuple(
      spacing_ > 1 ? left * unit + column / spacing_ * span + column % spacing_ : left + column,
      top + (is_picture() ? band : band % rows_in_slice), band / rows_in_slice);
}

Expr Banded::index(const Gather& axis, int dimension, const Expr& o, const Expr& k) const {
  if (form_.layout != Layout::Strided) return axis.index(o, k);
  return Gather::as_index(min(Composition::paired_index(axis, o, k), extent(dimension) - 1));
}

void Banded::enlarge(const Region& region, const Expr& klass, const Expr& image) {
  find_corner(region);
  auto at = [&](Corner part) { return Gather::as_index(corner(step, item)[part]); };
  Expr left = at(kColumns) * (spacing_ > 1 ? 1 : block.lanes), top = at(kRows) * block.rows;
  site_ = {left + x * spacing_, top + row, is_picture() ? 0 : at(kSlice), klass, image};

  Expr source_row = index(vertical, 1, top, line), source_slice = 0,
       weight = vertical.weight(site_.y, line);
  if (is_picture()) {
    firsts(x, step, item) = horizontal.first(site_.x);
    first_row(step, item) = vertical.first(top);
    source_row = Gather::as_index(first_row(step, item)) + line;
  } else {
    source_slice = index(depth, 2, site_.z, slice);
    weight *= depth.weight(site_.z, slice);
  }
  horizontal.define({x, c, line, slice, step, item}, site_.x, [&](const Expr& k) {
    Expr column = is_picture() ? Gather::as_index(firsts(x, step, item)) + horizontal.step(k)
                               : index(horizontal, 0, horizontal.group > 1 ? left : site_.x, k);
    return type.widen(source(column, source_row, source_slice, min(klass, extent(3) - 1), image));
  });

  weights(row, line, slice, step, item) = weight;
  FuncRef sum = logits(x, row, c, step, item);
  sum = cast(type.compute, 0);
  sum = add_tap(sum, weights(row, tap.x, tap.y, step, item),
                horizontal({x, c, tap.x, tap.y, step, item}), ZeroWeights::Skipped);

  // A branch for each store would cost more than its logit. Past the end the tables repeat their
  // last entry, and so a block may store that pixel again.
  if (is_picture()) site_.y = min(site_.y, height_ - 1);
  if (spacing_ > 1) site_.x = min(site_.x, width_ - 1);
}

void Banded::scatter(int lanes, const std::vector<Expr>& place, const Expr& value,
                     const Expr& end) {
  store = RDom(0, lanes, 0, block.rows, 0, steps_, 0, count_, "store");
  auto stored = [&](const Expr& e) {
    return with(e, {{x, store[0]}, {row, store[1]}, {c, 0}, {step, store[2]}, {item, store[3]}});
  };
  guard(store, store[2], step_count(store[3]));
  if (shares_taps(form_)) {
    guard(store, stored(site_.y), height_);
    guard(store, stored(place[0]), end);
  }

  std::vector<Expr> at;
  at.reserve(place.size());
  for (const Expr& index : place) at.push_back(stored(index));
  result(std::vector<Var>(place.size())) = undef(value.type());
  result(at) = stored(value);
  result.update().allow_race_conditions();
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
