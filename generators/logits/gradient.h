// The gradient of a loss on enlarged logits, with no atomics and without storing those logits.
//
// A column works out the slopes of a gap once, and shares them between the source rows on either
// side, and between their slices. A run of `run` inputs then adds up the `span` columns that read
// it, for a band of source rows and slices. In the layout "strided" each input is a run and a band
// of its own.
#pragma once

#include "generators/logits/enlarged.h"

namespace halokern::gen {

struct LogitGradient : Enlarged {
  // The slopes along a band's edges are worked out by its neighbours too.
  // A run is whole groups of inputs, and those of a group share their loads.
  LogitGradient(const Spec& spec, LogitBlock block, int band_rows, int band_slices, int group);

  // Of the loss, at `logit` and `site`. A pixel that does not count may have any slope.
  void define(const Expr& slope, const Expr& counts = Halide::Internal::const_true());

  int band_rows, band_slices;
  Gather across, through;  // the transposed tables
  Expr run, span, threads;
  Expr lines;  // of a band, which on the CPU has no more than the source
  Var y{"y"}, z{"z"}, n{"n"};
  Var r{"r"};                        // the run. Within its span, a column is `x`.
  Var band{"band"}, line{"line"};    // the band along y, and a source row within it
  Var slab{"slab"}, layer{"layer"};  // the same along z
  RDom step;                         // the rows and the iterations of a gap
  // The gaps and the enlarged slices that touch a band. Each lies between two of the source's.
  Halide::RVar side_of_gap, side_of_slice, gap, slice;
  Func slopes{"slopes"}, shares{"shares"}, sums{"sums"};

 private:
  // The first column of a run's span, where a vector starts.
  Expr start_of(const Expr& index) const;
  Expr top_of(const Expr& source_row) const;

  Expr groups_;         // of a run
  Var slice_{"slice"};  // among those that read a slab
};

}  // namespace halokern::gen
