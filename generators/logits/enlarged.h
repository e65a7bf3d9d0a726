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
  Signature in;
  Element type;
  ImageParam source;
  TwoTaps depth;
  Gather horizontal;  // gives the source rows on both sides of a gap
  Gaps gaps;
  Expr items_per_task, turns;
  Var x{"x"}, row{"row"}, c{"c"};
  Var turn{"turn"};  // a gap with more rows than a block takes several
  Var side{"side"};  // of a gap: 0 is above it, and 1 below
  Site site;
  Expr logit;
  std::vector<Fetched> fetched;
  Func result{"result"};

 protected:
  Enlarged(const Spec& spec, LogitBlock block);

  // Defines `site` and `logit`, for the gap that `outer_` names. `first` has the block's first row
  // in place of y, and `end` is the gap's.
  void enlarge(const Site& first, const Expr& end, const Expr& source_row);
  template <class Index>
  std::vector<Index> then_outer(std::vector<Index> inner) const {
    inner.insert(inner.end(), outer_.begin(), outer_.end());
    return inner;
  }
  std::vector<Var> vars() const { return then_outer<Var>({x, row, c, turn}); }
  // `value` with other expressions in place of some of its variables.
  static Expr with(const Expr& value, const std::vector<std::pair<Var, Expr>>& replacements);

  std::vector<Var> outer_;
  Expr exists_;         // whether `row` lies inside the gap
  Expr above_, below_;  // the weights of the source rows at `site`

 private:
  void define_horizontal(const std::vector<Var>& vars, const Site& at);
};

}  // namespace halokern::gen
