// The three ways to go over enlarged logits without storing them. An operator is a formula of
// `logit` at `site`, in one of these.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

struct Enlarged {
  Enlarged(const Spec& spec, Gather::Sum sum, LogitBlock block);

  LogitBlock block;
  Signature in;
  Expr rows_per_task;
  Logits logits;
  Gather vertical;
  Var x{"x"}, y{"y"}, z{"z"}, c{"c"}, n{"n"};
  Site site;
  Expr logit;
  Func result{"result"};

 protected:
  // From the coordinates of the intermediates to those of the enlarged logits.
  using Placement = std::function<Site(const Site&)>;

  // Defines `logit` and `site`.
  void enlarge(const Site& at, const Placement& place = [](const Site& same) { return same; });
  // Only the first value may go to a tensor with gaps in its rows.
  void set_result(const std::vector<Var>& vars, const Halide::Tuple& values);
};

// A result for each logit.
struct LogitMap : Enlarged {
  LogitMap(const Spec& spec, Gather::Sum sum, LogitBlock block);
  void define(const Expr& value) { set_result({x, y, z, c, n}, Halide::Tuple(value)); }
};

// Results for each pixel, from a state that passes over the classes.
struct Sweep : Enlarged {
  Sweep(const Spec& spec, Gather::Sum sum, LogitBlock block);

  // Keeps a value that does not depend on the class.
  Expr once_a_pixel(const Expr& value);
  // Assign the first state to this, and then the next. Halide may store one part of the next before
  // it computes the following, so a part that others read goes last.
  Halide::FuncRef running() { return state(x, y, z, n); }
  void define(const Halide::Tuple& values) { set_result({x, y, z, n}, values); }

  RDom k;
  Func kept{"kept"}, state{"state"};
};

// Sums over the pixels of each class and image. The results are (lane, slot, c, n), where each
// slot adds up `steps` blocks, and PartialSums finishes them.
struct PlaneSums : Enlarged {
  PlaneSums(const Spec& spec, Gather::Sum sum, LogitBlock block);
  void define(const std::vector<Expr>& terms);

  Var lane{"lane"}, slot{"slot"};
  RDom step;  // x over the rows of a block, y over the blocks
  Func sums{"sums"};

 private:
  Expr is_inside_;
};

}  // namespace halokern::gen
