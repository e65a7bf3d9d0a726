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
Runs::Indices Runs::define(int in_flight, const Expr& tiles,
                           const std::function<void(const Expr&, Expr&, Expr&)>& widen) {
  constexpr int kLeastTeam = 8;
  auto divide_up = [](const Expr& a, const Expr& b) { return (a + b - 1) / b; };
  Expr all = count_ * box_.slices, rounds = divide_up(all, threads_ / kLeastTeam);
  Expr teams = divide_up(all, rounds), team = threads_ / teams / 2 * 2;
  Expr turns = divide_up(length_ / lanes_ + (tiles.defined() ? 1 : 3), team * in_flight);
  Expr edge_turns = divide_up(2 * (lanes_ - 1), team);

  Expr number = round * teams + thread / team;
  Expr slice = number % box_.slices, within = number / box_.slices;
  Expr first = box_.first + within * stride_ + slice * box_.slice_stride;
  Expr first_vector = divide_up(first, lanes_), end_vector = (first + length_) / lanes_;
  widen(first, first_vector, end_vector);
  Expr moved = within * ((pitch_ - stride_) / lanes_) +
               slice * ((slice_pitch - box_.slice_stride) / lanes_) - box_.first / lanes_;
  run(round, thread, tile) =
      Tuple(thread % team, first, first_vector, end_vector, moved, within < count_);

  const bool is_out = tiles.defined();
  Region region = {{0, lanes_}, {0, in_flight}, {0, max(turns, edge_turns)},
                   {0, 2},      {0, rounds},    {0, threads_}};
  if (is_out) region.emplace_back(0, tiles);
  RDom r(region, run.name());
  loops = {r[0], r[1], r[2], r[3], r[4], r[5], is_out ? r[6] : RVar()};
  const Tuple own = run(loops.round, loops.thread, is_out ? Expr(loops.tile) : Expr(tile));
  const Expr &member = own[0], &start = own[1], &begin = own[2], &end = own[3], &shift = own[4];

  // Teams start on a sector, as two stores into one run at half the rate. To move a vector again
  // costs less than a branch.
  Expr step = (loops.turn * in_flight + loops.vector) * team + member;
  Expr vector = clamp((begin & -2) + step, begin, end - 1);

  Expr head = clamp(begin * lanes_ - start, 0, length_);
  Expr tail = clamp(start + length_ - end * lanes_, 0, length_);
  Expr single = loops.turn * team + member;
  Expr element = start + select(single < head, single, length_ - 1 - (single - head));

  Expr is_whole = loops.kind == 0;
  guard(r, loops.turn, select(is_whole, turns, edge_turns));
  r.where(own[5] && select(is_whole, begin < end, loops.vector == 0 && single < head + tail));
  auto index = [&](const Expr& by, const Expr& limit) {
    return select(is_whole, unsafe_promise_clamped(vector + by, 0, limit - 1) * lanes_ + loops.lane,
                  unsafe_promise_clamped(element + by * lanes_, 0, limit * lanes_ - 1));
  };
  return {index(0, Int(32).max() / lanes_ - 1), index(shift, vectors_)};
}

void Runs::copy_in(Func& to, const ImageParam& from, const Expr& begin, const Expr& end) {
  constexpr int kInFlight = 4;
  const Indices at = define(kInFlight, {}, [&](const Expr& start, Expr& first, Expr& last) {
    first = max(start / lanes_, min(first, (begin + lanes_ - 1) / lanes_));
    last = min((start + length_ + lanes_ - 1) / lanes_, max(last, end / lanes_));
  });
  to(i, tile) = undef(from.type());
  to(at.in_tile, tile) = from(at.in_tensor);
}

void Runs::copy_out(Func& to, const Func& from, const Expr& tiles) {
  const Indices at = define(/*in_flight=*/2, tiles, [](const Expr&, Expr&, Expr&) {});
  to(i) = undef(from.type());
  to(at.in_tensor) = from(at.in_tile, loops.tile);
}

}  // namespace halokern::gen
