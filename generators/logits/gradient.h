// The gradient of a loss on enlarged logits, with no atomics and without storing those logits.
//
// For one source row, each enlarged column adds up the slopes of the pixels that read that row,
// working out their logits again from the three rows around it. A run of `run` inputs then adds up
// the `span` columns that read it. In the layout "strided" each input is a run of its own.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

struct LogitGradient {
  LogitGradient(const Spec& spec, int lanes);

  // Keeps a value at `site` that does not depend on the class.
  Expr once_a_pixel(const Expr& value);
  // Of the loss, at `logit` and `site`.
  void define(const Spec& spec, const Expr& slope);

  int lanes;
  Signature in;
  Logits logits;
  Gather across, down, through;  // the transposed tables
  Expr rows_per_task, run, span, threads;
  Var x{"x"}, y{"y"}, z{"z"}, c{"c"}, n{"n"};
  Var r{"r"}, column{"column"}, side{"side"};  // the run, within its span, and of the three rows
  Site site;
  Expr logit;
  std::vector<Func> kept;
  Func sums{"sums"}, result{"result"};

 private:
  // The first column of a run's span, where a vector starts.
  Expr start_of(const Expr& index) const;

  Var slice_{"slice"};  // among those that read z
};

}  // namespace halokern::gen
