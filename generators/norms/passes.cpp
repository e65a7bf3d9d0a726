#include "generators/norms/passes.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

namespace {

Values values_of(const FuncRef& call) {
  return call.size() > 1 ? Tuple(call).as_vector() : Values{call};
}

// `first` stands for the first part of the term, and is used once.
Tuple with_term(const Values& sums, const Values& term, const Expr& first) {
  return {sums[0] + first, math::multiply_add(term[0], term[1], sums[1])};
}

void store_at(Func& result, const Expr& element, const Values& values) {
  Values nothing;
  for (const Expr& value : values) nothing.push_back(undef(value.type()));
  result(Var("element")) = Tuple(nothing);
  result(element) = Tuple(values);
  start_at_zero(result.output_buffers().front());
}

}  // namespace

NormPass::NormPass(const Walk& walk, const NormFormula& formula) : walk(walk) {
  of_block(walk.slot, walk.block) = Tuple(formula.coefficients(walk.slot_of_block()));
  of_thread(walk.lane, walk.thread, walk.block) =
      of_block(walk.slot_of_thread() + walk.lane, walk.block);

  // A GPU's loads are in flight together only if no branch parts them. So there an idle step loads
  // the first vector, and drops it.
  const Walk::Step step = walk.step(batch * walk.choices.unroll + turn, walk.thread, walk.block);
  Expr place = walk.is_serial() ? step.place : select(step.is_whole, step.place, 0);
  values(walk.lane, turn, batch, walk.thread, walk.block) =
      Tuple(formula.at(as_index(place, walk.alignment) + walk.lane,
                       coefficients(walk.lane, walk.thread, walk.block)));
}

Values NormPass::coefficients(const Expr& lane, const Expr& thread, const Expr& block) const {
  return values_of(of_thread(walk.by_rows ? 0 : lane, thread, block));
}

ColumnSums::ColumnSums(const Walk& walk, const NormFormula& formula) : NormPass(walk, formula) {
  const Var &lane = walk.lane, &thread = walk.thread, &slot = walk.slot, &block = walk.block;
  const int lanes = walk.choices.lanes, unroll = walk.choices.unroll;
  const Values own = coefficients(lane, thread, block);
  const Expr zero = math::constant(own[0], 0);
  lane_sums(lane, thread, block) = Tuple(zero, zero);
  const Values so_far = values_of(lane_sums(lane, thread, block));

  whole = RDom(0, unroll, 0, walk.batches, "whole");
  const Walk::Step of_vector = walk.step(whole.y * unroll + whole.x, thread, block);
  whole.where(of_vector.is_whole);
  const Values term = values_of(values(lane, whole.x, whole.y, thread, block));
  Expr place = as_index(of_vector.place, walk.alignment) + lane;
  lane_sums(lane, thread, block) =
      with_term(so_far, term, formula.keep ? formula.keep(place, term[0]) : term[0]);

  edge = RDom(0, walk.edge_steps, "edge");
  const Walk::Step step = walk.step(edge, thread, block);
  Expr first = step.place * walk.alignment, element = first + lane;
  edge.where(!(walk.is_aligned && step.is_whole) && first < step.end_element &&
             first + lanes > step.first_element);
  Expr inside = clamp(element, step.first_element, step.end_element - 1);
  const Values at_edge = formula.at(as_index(inside), own);
  lane_sums(lane, thread, block) =
      select(inside == element, with_term(so_far, at_edge, at_edge[0]), Tuple(so_far));

  Values kept = so_far;
  for (size_t i = 0; walk.by_rows && i < kept.size(); ++i)
    kept[i] =
        math::tree_sum(0, lanes, [&](int k) -> Expr { return lane_sums(k, thread, block)[i]; });
  thread_sums(lane, thread, block) = Tuple(kept);

  row = RDom(0, walk.down, "row");
  Expr owner = walk.by_rows ? slot * walk.down + row : row * walk.across + slot / lanes;
  const Tuple part = thread_sums(walk.by_rows ? 0 : slot % lanes,
                                 unsafe_promise_clamped(owner, 0, walk.threads - 1), block);
  slot_sums(slot, block) = Tuple(zero, zero);
  slot_sums(slot, block) += part;

  const Values sums = values_of(slot_sums(slot, block));
  result(slot, block) = Tuple(
      formula.finish ? formula.finish(walk.slot_of_block(), sums, values_of(of_block(slot, block)))
                     : sums);
  require_dense_rows(result.output_buffers().front());
}

ColumnMap::ColumnMap(const Walk& walk, const NormFormula& formula) : NormPass(walk, formula) {
  const int lanes = walk.choices.lanes, unroll = walk.choices.unroll;

  // Where threads take turns, they take a row at a time.
  Region loops = {{0, lanes}, {0, unroll}, {0, walk.batches}, {0, walk.threads}, {0, walk.blocks}};
  const int of_batch = walk.is_serial() ? 3 : 2, of_thread = 5 - of_batch;
  std::swap(loops[2], loops[of_batch]);
  RDom each(loops, "each");
  each_lane = each[0], each_turn = each[1], each_block = each[4];
  each_batch = each[of_batch], each_thread = each[of_thread];

  const Walk::Step step = walk.step(each_batch * unroll + each_turn, each_thread, each_block);
  each.where(walk.is_serial() ? step.place < step.end_element : step.is_whole);
  if (walk.is_serial()) guard(each, step.place + each_lane, step.end_element);
  store_at(result, as_index(step.place, walk.alignment) + each_lane,
           values_of(values(each_lane, each_turn, each_batch, each_thread, each_block)));
}

// Only a piece's first and last rows have edges, unless nothing is aligned.
EdgeMap::EdgeMap(const Walk& walk, const NormFormula& formula) {
  Expr entries = walk.period << walk.row_shift;
  item = RDom(0, entries * walk.edge_steps * walk.pieces, "item");
  Expr entry = item % entries, edge = item / entries % walk.edge_steps;
  const Walk::Piece piece = walk.piece(item / entries / walk.edge_steps);
  Expr first_row = piece.origin >> walk.row_shift;
  Expr row = select(edge == 0, first_row, ((piece.end_pixel - 1) >> walk.row_shift) + 1 - edge);

  Expr element = row * entries + entry, vector = element & ~(walk.lanes - 1);
  Expr first = piece.first_pixel * walk.period, end = piece.end_pixel * walk.period;
  item.where(element >= first && element < end && (edge == 0 || row > first_row) &&
             !(walk.is_aligned && vector >= first && vector + walk.lanes <= end));
  store_at(result, as_index(element),
           formula.at(as_index(element), formula.coefficients({piece, entry})));
}

}  // namespace halokern::gen
