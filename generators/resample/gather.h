// One axis of a resampling, forward or backward:
//   target(o) = sum over k of weight(o, k) * source(first(o) + k)
// The table runs past the last target, so a schedule may compute whole tiles and drop the excess.
#pragma once

#include "generators/spec.h"

namespace halokern::gen {

// What the form of a resampling kernel promises: "aligned_2d", "unaligned_3d", and so on.
// "compensated" and "strided" take three axes and any number of taps.
struct ResampleForm {
  explicit ResampleForm(const std::string& name);

  int axes;
  bool aligned;      // the larger tensor has whole, aligned vectors
  bool strided;      // no dimension need be contiguous
  bool compensated;  // sums carry their rounding error along
};

class Gather {
 public:
  // `group` neighbouring targets read the same sources, so that one load serves them all.
  // The taps come in runs of `unroll`.
  Gather(const std::string& name, const Spec& spec, int group = 1, int unroll = 1);

  // This has no bounds. Halide clamps a Func's values to theirs, and a multiple would overflow.
  Expr first(const Expr& o) const;
  // Gives bounds to an index that came from a table.
  static Expr as_index(const Expr& value);
  // The source index of tap `k`: past the first, and for target `o`.
  Expr step(const Expr& k) const;
  Expr index(const Expr& o, const Expr& k) const { return as_index(first(o)) + step(k); }
  // Defines `sum` over `vars`, for target `o`, from the value that each tap reads.
  Expr define(const std::vector<Var>& vars, const Expr& o,
              const std::function<Expr(const Expr& k)>& source);
  Expr operator()(const std::vector<Expr>& at) const;
  void append_arguments(std::vector<Halide::Argument>& arguments) const;

  bool defined() const { return sum.defined(); }
  // Keeps a block of sums in registers at `level`, with the loops over the taps around it. The
  // first dimension of the block is the vector; an extent of 0 is left to bounds inference.
  void accumulate_at(const Halide::LoopLevel& level, const std::vector<std::pair<Var, int>>& block);
  // One wide load fetches a tap's weights for the whole group, which runs along `var`.
  void load_weights_together(const Var& var);

  int group, unroll;
  Func weights, sum;
  RDom tap;  // x within a run, y over the runs

 private:
  bool on_cuda_, compensated_;
  ImageParam table_;
  Param<int> taps_;
};

}  // namespace halokern::gen
