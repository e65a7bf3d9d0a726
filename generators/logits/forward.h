// The three ways to go over enlarged logits without storing them.
#pragma once

#include "generators/logits/enlarged.h"

namespace halokern::gen {

// An item is a vector of columns in one gap of one slice, or one of the `shares` of a tall gap.
// Items are numbered through a plane, and then on through the planes.
struct Items : Enlarged {
  Items(const Spec& spec, LogitBlock block);

  Var item{"item"};

 protected:
  Expr plane() const { return item / items_in_plane_; }
  void enlarge(const std::vector<Var>& outer, const Expr& klass, const Expr& image);

  Expr width_, gaps_, shares_, depth_, items_in_plane_, count_;
};

// Items that store their own results.
struct StoringItems : Items {
  StoringItems(const Spec& spec, LogitBlock block);

  RDom store;  // the lanes, the rows, the iterations and the items

 protected:
  // Only the first value may go to a tensor with gaps in its rows.
  void scatter(const std::vector<Expr>& place, const Halide::Tuple& values);
};

// A result for each logit.
struct LogitMap : StoringItems {
  LogitMap(const Spec& spec, LogitBlock block);
  void define(const Expr& value);
};

// Results for each pixel, from a state that passes over the classes, a block at a time.
struct Sweep : StoringItems {
  Sweep(const Spec& spec, LogitBlock block);

  // Applies `step` to each class of the block in turn. Past the last class, that one repeats.
  Halide::Tuple fold(Halide::Tuple state,
                     const std::function<Halide::Tuple(const Halide::Tuple&)>& step) const;
  Expr fold(const Expr& start, const std::function<Expr(const Expr&)>& step) const;
  // 1, or 0 for such a repeat.
  Expr presence();
  // A value of each logit, computed ahead of the fold, whose expression would otherwise repeat it.
  Expr once(const Expr& value);

  // Assign the first state to this, and then the next. Halide may store one part of the next before
  // it computes the following, so a part that others read goes last.
  Halide::FuncRef running() { return state(x, row, iteration, item); }
  void define(const Halide::Tuple& values);

  RDom blocks;
  Func values{"values"}, state{"state"};
};

// Sums over the pixels of each class and image. The results are (x, slot, c, n), where each slot
// adds up `steps` items, and PartialSums finishes them.
struct PlaneSums : Items {
  PlaneSums(const Spec& spec, LogitBlock block);
  void define(const std::vector<Expr>& terms);

  Var slot{"slot"}, n{"n"};
  RDom step;  // the rows, the iterations and the items
  Func sums{"sums"};

 private:
  Expr at_step(const Expr& value) const;

  Expr index_;  // of the item
};

}  // namespace halokern::gen
