#include "generators/resample/runs.h"

#include "abi/sliding_form.h"

namespace halokern::gen {

using namespace Halide;

void Runs::lay_out(const Tile& box, const Element& type, const Expr& threads) {
  box_ = box, threads_ = threads, lanes_ = detail::kVectorBytes / type.bytes();
  // No two runs share a vector.
  auto pitch = [&](const Expr& length, const Expr& stride) {
    return length + lanes_ + (stride - length) % lanes_;
  };
  Expr joins_rows = box.height == 1 || box.row_stride == box.width;
  Expr joins_planes = joins_rows && box.plane_stride == box.width * box.height;
  row_pitch = select(joins_rows, box.width, pitch(box.width, box.row_stride));
  plane_pitch_ =
      select(joins_planes, box.plane_stride, pitch(box.height * row_pitch, box.plane_stride));
  slice_pitch = pitch(box.planes * plane_pitch_, box.slice_stride);
  vectors_ = max((box.slices * slice_pitch + lanes_ - 1) / lanes_, 1);

  count_ = select(joins_planes, 1, joins_rows, box.planes, box.height);
  length_ = box.width * select(joins_planes, box.height * box.planes, joins_rows, box.height, 1);
  stride_ = select(joins_rows, box.plane_stride, box.row_stride);
  pitch_ = select(joins_rows, plane_pitch_, row_pitch);
}

// With `tiles`, they are a loop of the copy, which then writes the tensor.
Runs::Indices Runs::define(const Expr& tiles, const Expr& lowest, const Expr& limit) {
  auto divide_up = [](const Expr& a, const Expr& b) { return (a + b - 1) / b; };
  const bool is_out = tiles.defined();
  // Stores start on a sector, as two into one run at half the rate.
  Expr runs = count_ * box_.slices, vectors = (length_ / lanes_ + 3) / 2 * 2;
  Expr whole_turns = divide_up(runs * vectors, threads_),
       end_turns = divide_up(runs * 2 * lanes_, threads_);

  Region region = {{0, lanes_}, {0, max(whole_turns, end_turns)}, {0, 3}, {0, threads_}};
  if (is_out) region.emplace_back(0, tiles);
  RDom r(region, name_);
  loops = {r[0], r[1], r[2], r[3], is_out ? r[4] : RVar()};
  Expr first = is_out ? with(box_.first, {{tile, loops.tile}}) : box_.first;
  Expr last = first + (count_ - 1) * stride_ + (box_.slices - 1) * box_.slice_stride + length_;
  Expr has_ends =
      is_out ? cast<bool>(1) : first / lanes_ < lowest || divide_up(last, lanes_) > limit;
  guard(r, loops.turn,
        mux(loops.kind, {select(runs == 1, whole_turns, 0), select(runs == 1, 0, whole_turns),
                         select(has_ends, end_turns, 0)}));

  Expr item = loops.turn * threads_ + loops.thread;
  Expr number = mux(loops.kind, {0, item / vectors, item / (2 * lanes_)});
  Expr step = mux(loops.kind, {item, item % vectors, item % (2 * lanes_)});
  Expr slice = number % box_.slices, within = number / box_.slices;
  Expr start = first + within * stride_ + slice * box_.slice_stride, stop = start + length_;
  Expr begin = divide_up(start, lanes_), end = stop / lanes_;
  if (!is_out) {
    begin = max(start / lanes_, min(begin, lowest));
    end = min(divide_up(stop, lanes_), max(end, limit));
  }
  Expr vector = (is_out ? begin & -2 : begin) + step;
  Expr element = select(step < lanes_, start, stop - 2 * lanes_) + step;
  Expr is_whole = loops.kind < 2;
  r.where(within < count_ && select(is_whole, vector >= begin && vector < end,
                                    element >= start && element < stop &&
                                        (element < begin * lanes_ || element >= end * lanes_)));

  Expr shift = within * ((pitch_ - stride_) / lanes_) +
               slice * ((slice_pitch - box_.slice_stride) / lanes_) - first / lanes_;
  auto index = [&](const Expr& by, const Expr& most) {
    return select(is_whole, unsafe_promise_clamped(vector + by, 0, most - 1) * lanes_ + loops.lane,
                  unsafe_promise_clamped(element + by * lanes_, 0, most * lanes_ - 1));
  };
  return {index(0, Int(32).max() / lanes_ - 1), index(shift, vectors_)};
}

void Runs::copy_in(Func& to, const ImageParam& from, const Expr& begin, const Expr& end) {
  const Indices at = define({}, (begin + lanes_ - 1) / lanes_, end / lanes_);
  to(i, tile) = undef(from.type());
  to(at.in_tile, tile) = from(at.in_tensor);
}

void Runs::copy_out(Func& to, const Func& from, const Expr& tiles) {
  const Indices at = define(tiles, {}, {});
  to(i) = undef(from.type());
  to(at.in_tensor) = from(at.in_tile, loops.tile);
}

}  // namespace halokern::gen
