#include "generators/norms/walk.h"

namespace halokern::gen {

using namespace Halide;

Walk::Walk(const Signature& signature, const Spec& spec, const WalkChoices& choices)
    : choices(choices),
      by_rows(spec.form.layout == Layout::Rows),
      alignment(is_serial() ? 1 : choices.lanes),
      in(signature.group("walk")) {
  if (spec.form.layout != Layout::Unaligned) lanes = choices.lanes;
  if (is_serial()) down = stack = 1;
  if (by_rows) {
    period = across = tiles = 1;
    row_shift = __builtin_ctz(choices.lanes);
  }
  width = by_rows ? 1 : (period << row_shift) / lanes;
  threads = is_serial() ? across : choices.threads;
  slots = by_rows ? stack : across * lanes;

  Expr index = by_rows ? block_in_memory() * stack + slot_of_thread() : block_in_memory() / tiles;
  Expr vector = by_rows ? 0 : block_in_memory() % tiles * across + slot_of_thread() / lanes;
  Expr row = is_serial() ? 0 : by_rows ? thread % down : thread / across;
  const Piece own = piece(index);
  Expr has_work = index < pieces && vector < width && row < down;
  Expr place = is_serial() ? own.origin * period + vector * lanes
                           : ((own.origin >> row_shift) + row) * width + vector;
  start(thread, block) =
      Tuple(place, own.first_pixel * period, select(has_work, own.end_pixel * period, 0));
}

Expr Walk::block_in_memory() const { return choices.backwards ? blocks - 1 - block : block; }

Walk::Piece Walk::piece(const Expr& index) const {
  Expr counted = first_slice + min(index, pieces - 1), run = counted / slices;
  Expr first = first_start + run * pixels;
  Expr origin = (is_serial() ? first : first >> row_shift << row_shift) +
                (counted % slices * span << row_shift);
  return {first_run + run, origin, max(first, origin),
          min(first + pixels, origin + (span << row_shift))};
}

Walk::Slot Walk::slot_of_block() const {
  if (by_rows) return {piece(block_in_memory() * stack + slot), 0};
  return {piece(block_in_memory() / tiles), block_in_memory() % tiles * slots + slot};
}

Expr Walk::slot_of_thread() const {
  if (by_rows) return is_serial() ? 0 : unsafe_promise_clamped(thread / down, 0, stack - 1);
  return (is_serial() ? thread : thread % across) * lanes;
}

Walk::Step Walk::step(const Expr& index, const Expr& of_thread, const Expr& of_block) const {
  const Tuple own = start(of_thread, of_block);
  Expr place = own[0] + index * (down * width * (choices.lanes / alignment));
  Expr is_whole = is_serial() ? place + lanes <= own[2]
                              : place >= (own[1] + lanes - 1) / lanes && place < own[2] / lanes;
  return {place, own[1], own[2], is_whole};
}

Expr Walk::count(const Slot& at) const {
  auto rows_before = [&](const Expr& pixel) {
    return by_rows ? pixel : (pixel - at.piece.origin - 1 - at.entry / period) >> row_shift;
  };
  return max(rows_before(at.piece.end_pixel) - rows_before(at.piece.first_pixel), 0);
}

Expr Walk::plane(const Slot& at) const {
  return by_rows ? at.piece.run : at.piece.run * (period / fold) + at.entry % period / fold;
}

Expr Walk::channel(const Slot& at) const { return plane(at) % channels; }

Expr Walk::group(const Slot& at) const { return plane(at) / channels_in_group % groups; }

}  // namespace halokern::gen
