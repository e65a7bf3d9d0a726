// One axis of a resampling, forward or backward:
//   target(o) = sum over k of weight(o, k) * source(first(o) + k)
// The table runs past the last target, so a schedule may compute whole blocks and drop the excess.
#pragma once

#include "generators/resample/tap.h"

namespace halokern::gen {

// For an index that is known to lie below `size`, though Halide cannot see it.
inline Expr within(const Expr& index, const Expr& size) {
  return unsafe_promise_clamped(index, 0, size - 1);
}

class Gather {
 public:
  // How taps of weight 0 are skipped, and whether the sum carries its rounding error along.
  enum class Sum { Selecting, Branching, Compensated };

  // `group` neighbouring targets read the same sources, so that one load serves them all.
  // The taps come in runs of `unroll`.
  Gather(const Signature& in, const std::string& name, const Spec& spec, Sum kind, int group = 1,
         int unroll = 1);
  // With a table that is already declared.
  Gather(const ImageParam& table, const Expr& taps, const std::string& name, const Spec& spec,
         Sum kind, int group, int unroll);

  // For a table with at most `unroll` taps. Call it before `define`.
  void limit_to_one_run();

  // A table holds an index as the bits of a float.
  static Expr index_in(const Expr& entry);
  // This has no bounds. Halide clamps a Func's values to theirs, and a multiple would overflow.
  Expr first(const Expr& o) const;
  // Gives bounds to an index that came from a table.
  static Expr as_index(const Expr& value);
  // The source index of tap `k`: past the first, and for target `o`.
  Expr step(const Expr& k) const;
  Expr index(const Expr& o, const Expr& k) const { return as_index(first(o)) + step(k); }
  Expr weight(const Expr& o, const Expr& k) const { return table_(o, 1 + k); }
  Expr taps() const { return taps_; }
  // Defines `sum` over `vars`, for target `o`, from the value that each tap reads.
  Expr define(const std::vector<Var>& vars, const Expr& o,
              const std::function<Expr(const Expr& k)>& source);
  Expr operator()(const std::vector<Expr>& at) const;

  bool defined() const { return sum.defined(); }

  int group, unroll;
  Func weights, sum;
  RDom tap;  // x within a run, y over the runs

 private:
  Sum kind_;
  bool picks_;  // the one tap that counts is taken as it is, which keeps the bits of NaN and -0
  ZeroWeights skipping_;
  ImageParam table_;
  Expr taps_;
};

}  // namespace halokern::gen
