// A block of enlarged logits, in registers. An operator is a formula of `logit` at `site`, in one
// of the patterns that derive from this. Every kernel enlarges along z, then x, then y, so all of
// them see the same bits.
#pragma once

#include "generators/logits/gaps.h"

namespace halokern::gen {

// The logits that are taken together, and so share their loads. The rows lie in one gap.
struct LogitBlock {
  int lanes, rows, classes;
};

struct Enlarged {
  // Reads a value once for all logits of a block that share it. Each of the `likely` conditions on
  // the kernel's arguments gets code of its own.
  Expr fetch(const Expr& value, const std::vector<Expr>& likely = {});
  Expr fetch(const Labels& labels) { return fetch(labels.at(site), labels.likely()); }
  Expr fetch(const Numbers& numbers) { return fetch(numbers.at(site), numbers.likely()); }

  Expr extent(int dimension) const { return source.dim(dimension).extent(); }
  Expr is_flat() const { return extent(2) == 1; }

  struct Fetched {
    Func values;
    std::vector<Expr> likely;
  };

  LogitBlock block;
  bool is_picture;  // the form promises one slice, in the source and in the result
  Signature in;
  Element type;
  ImageParam source;
  TwoTaps depth;
  Gather horizontal;  // gives the source rows on both sides of a gap
  Gaps gaps;
  Expr items_per_task, iterations;
  Var x{"x"}, row{"row"}, c{"c"};
  Var iteration{"iteration"};  // a gap with more rows than a block takes several
  Var side{"side"};            // of a gap: 0 is above it, and 1 below
  Site site;
  Expr logit;
  std::vector<Expr> likely;  // conditions on the arguments under which the formula is shorter
  std::vector<Fetched> fetched;
  Func iteration_count{"iteration_count"}, row_count{"row_count"};  // of a gap, and of an iteration
  Func result{"result"};

 protected:
  Enlarged(const Spec& spec, LogitBlock block);

  // Defines `site` and `logit`, for the gap that `outer_` names. `first` has the first iteration's
  // row in place of y, and each iteration is `stride` rows further, up to `end`.
  void enlarge(const Site& first, const Expr& stride, const Expr& end, const Expr& source_row);
  // Keeps a loop over the iterations to those that have rows, and one over the rows to the pairs
  // that do. A branch for each row would make it wait for its own loads. `place` puts a loop nest's
  // variables in place of ours.
  void guard_iterations(RDom& loops, const std::function<Expr(const Expr&)>& place) const;
  void guard_rows(RDom& loops, const std::function<Expr(const Expr&)>& place) const;
  Expr has_row(const Expr& index) const;
  template <class Index>
  std::vector<Index> then_outer(std::vector<Index> inner) const {
    inner.insert(inner.end(), outer_.begin(), outer_.end());
    return inner;
  }
  std::vector<Var> vars() const { return then_outer<Var>({x, row, c, iteration}); }

  std::vector<Var> outer_;
  Expr above_, below_;     // the weights of the source rows at `site`
  TwoTaps::Entry slices_;  // that it reads, unless it is in a picture

 private:
  void define_horizontal(const std::vector<Var>& vars, const Site& at);
};

}  // namespace halokern::gen
