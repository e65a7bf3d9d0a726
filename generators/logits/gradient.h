// The gradient of a loss on enlarged logits, with no atomics and without storing those logits.
//
// Each enlarged row lies in the gap below one source row. A column works out the slopes of a gap
// once, and shares them between the rows on either side. A run of `run` inputs then adds up the
// `span` columns that read it, for a band of `rows` source rows. In the layout "strided" each input
// is a run and a band of its own.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

struct LogitGradient {
  LogitGradient(const Spec& spec, Gather::Sum sum, LogitBlock block);

  // Keeps a value at `site` that does not depend on the class.
  Expr once_a_pixel(const Expr& value);
  // Of the loss, at `logit` and `site`.
  void define(const Spec& spec, const Expr& slope);

  LogitBlock block;
  Signature in;
  Logits logits;
  Gather across, down, through;  // the transposed tables
  Expr rows_per_task, run, span, threads;
  Var x{"x"}, y{"y"}, z{"z"}, c{"c"}, n{"n"};
  Var r{"r"}, column{"column"};  // the run, and within its span
  Var band{"band"}, row{"row"};  // the band, and within it, from the row above its first
  Var side{"side"};              // of a gap: 0 is above it, and 1 below
  RDom gap;                      // x over the sides, y over the gaps that touch a band
  Site site;
  Expr logit;
  std::vector<Func> kept;
  Func slopes{"slopes"}, shares{"shares"}, sums{"sums"}, result{"result"};

 private:
  // The first column of a run's span, where a vector starts.
  Expr start_of(const Expr& index) const;
  // Defines `f` as this value at each of a gap's enlarged rows.
  Expr at_each_row(const Func& f, std::vector<Var> vars, const Expr& value) const;

  Var slice_{"slice"};  // among those that read z
  Expr above_, below_;  // the weights of the source rows at `site`
};

}  // namespace halokern::gen
