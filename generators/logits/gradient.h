// The gradient of a loss on enlarged logits, with no atomics and without storing those logits.
//
// A column works out the slopes of a gap once, and shares them between the source rows on either
// side. A run of `run` inputs then adds up the `span` columns that read it, for a band of
// `band_rows` source rows. In the layout "strided" each input is a run and a band of its own.
#pragma once

#include "generators/logits/enlarged.h"

namespace halokern::gen {

struct LogitGradient : Enlarged {
  LogitGradient(const Spec& spec, LogitBlock block, int band_rows);

  // Of the loss, at `logit` and `site`. A pixel that does not count may have any slope.
  void define(const Expr& slope, const Expr& counts = Halide::Internal::const_true());

  int band_rows;
  Gather across, through;  // the transposed tables
  Expr run, span, threads;
  Var y{"y"}, z{"z"}, n{"n"};
  Var r{"r"};                      // the run. Within its span, a column is `x`.
  Var band{"band"}, line{"line"};  // the band, and a source row within it
  RDom step;                       // the rows and the iterations of a gap
  RDom gap;                        // the sides, the gaps that touch a band, and the slices
  Func slopes{"slopes"}, shares{"shares"}, sums{"sums"};

 private:
  // The first column of a run's span, where a vector starts.
  Expr start_of(const Expr& index) const;
  Expr top_of(const Expr& source_row) const;

  Var slice_{"slice"};  // among those that read z
};

}  // namespace halokern::gen
