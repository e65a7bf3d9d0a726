// The two patterns that pass over a whole tensor: sums for each column, and a map. Both are given
// their column's coefficients, and walk.h says how they go.
#pragma once

#include "generators/norms/walk.h"

namespace halokern::gen {

using Values = std::vector<Expr>;

// Halide needs some bounds for an index, though nothing checks them. The wrapper keeps to these.
inline Expr as_index(const Expr& index, int unit = 1) {
  return unsafe_promise_clamped(index, 0, (1 << 30) / unit - 1) * unit;
}

// What a pass computes. An element is named by its place in memory.
struct NormFormula {
  std::function<Values(const Walk::Slot&)> coefficients;
  // For a map, what it stores. For sums, a and b: they are of a, and of a b.
  std::function<Values(const Expr& element, const Values& coefficients)> at;
  // What is stored of a slot's sums, if not they themselves.
  std::function<Values(const Walk::Slot&, const Values& sums, const Values& coefficients)> finish;
  // For sums: it is given the a of each whole vector, may store it, and gives it back.
  std::function<Expr(const Expr& element, const Expr& a)> keep = nullptr;
};

struct NormPass {
  NormPass(const Walk& walk, const NormFormula& formula);

  // Those of a thread's lane.
  Values coefficients(const Expr& lane, const Expr& thread, const Expr& block) const;

  Walk walk;
  Func of_block{"of_block"}, of_thread{"of_thread"};  // the coefficients
  Var turn{"turn"}, batch{"batch"};
  Func values{"values"}, result{"result"};  // the formula at each step, and what is stored
};

// A lane adds its elements in order, and a slot then adds its lanes in order, with no atomics.
struct ColumnSums : NormPass {
  ColumnSums(const Walk& walk, const NormFormula& formula);

  RDom whole, edge, row;
  Func lane_sums{"lane_sums"}, thread_sums{"thread_sums"}, slot_sums{"slot_sums"};
};

// On a GPU it stores only the whole vectors.
struct ColumnMap : NormPass {
  ColumnMap(const Walk& walk, const NormFormula& formula);

  RVar each_lane, each_turn, each_batch, each_thread, each_block;
};

// It stores the other elements, one by one.
struct EdgeMap {
  EdgeMap(const Walk& walk, const NormFormula& formula);

  RDom item;
  Func result{"result"};
};

}  // namespace halokern::gen
