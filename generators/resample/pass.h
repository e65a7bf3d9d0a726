// One axis of a resampling by itself, for any strides and any number of taps.
//
// Tensors are (line, position along the axis, m, n). A launch takes a run of the outputs, from
// `first`: its tensor of outputs starts there, and the other one is whole. A form with a filter
// works out its own weights, and needs no table. The form `rows` has vectors along a window, which
// with a filter must hold a whole one.
#pragma once

#include "generators/resample/filters.h"
#include "generators/resample/gather.h"

namespace halokern::gen {

struct AxisPass {
  static int lanes_of(const Form& form) { return form.layout == Layout::Rows ? 16 : 1; }

  // Each target is a sum over its window. With a transposed table, this is the gradient. A
  // window may be cut into 2^halvings parts of `span` taps, and then each part has a target.
  // With a table, each run of `unroll` taps may be added up in float32 first.
  static AxisPass gather(const Spec& spec, int unroll = 1, bool sums_runs = false);
  // The gradient from the forward's windows, whose time follows the outputs. Each output adds
  // its share to a target that starts as 0. But an area, which must not enlarge, writes all of it,
  // and its vectors come in runs. The other filters need a run of 2, which is all their taps.
  static AxisPass scatter(const Spec& spec, int run = 1);

  static bool is_area(const Form& form) {
    return form.filter != nullptr && form.filter->window == Filter::Window::Area;
  }

  Signature in;
  ImageParam source;
  Expr span;           // of a gather: the taps in one part of a window
  Expr is_transposed;  // of a gather that works out its weights
  Var line{"line"}, o{"o"}, m{"m"}, n{"n"}, lane{"lane"};
  RDom tap;               // a gather's run and runs; a scatter's run, lane, runs and outputs
  RDom within_run;        // of `run_sums`
  Func window{"window"};  // what the lines share, where there is no table
  Func run_sums{"run_sums"}, sums{"sums"}, folded{"folded"}, result{"result"};
};

// The same gather on a GPU, for contiguous lines and a table of few taps, with plain sums. An item
// has a few lines of a group of outputs, which share their loads and their weights. In the form
// `aligned` its lines are one vector. In `unaligned` they lie apart, so that a warp reads a run.
struct LinesPass {
  LinesPass(const Spec& spec, int lanes, int group, int unroll);

  AxisPass pass;
  Var lane{"lane"}, member{"member"}, item{"item"}, tap{"tap"};
  Func place{"place"}, loaded{"loaded"};
  std::optional<Gather> gather;
  RDom store;  // over the lanes, the members of a group, and the items
};

}  // namespace halokern::gen
