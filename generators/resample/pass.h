// One axis of a resampling by itself, for any strides and any number of taps.
//
// Tensors are (line, position along the axis, m, n). A launch takes a run of the outputs, from
// `first`: its tensor of outputs starts there, and the other one is whole. With the filter `area`
// there is no table. The form `rows` has vectors along a window, and an area's must hold a whole
// one.
#pragma once

#include "generators/resample/filters.h"
#include "generators/signature.h"

namespace halokern::gen {

struct AxisPass {
  static int lanes_of(const Form& form) { return form.layout == Layout::Rows ? 16 : 1; }

  // Each target is a sum over its window. With a transposed table, this is the gradient.
  static AxisPass gather(const Spec& spec, int unroll = 1);
  // The gradient from the forward's windows, whose time follows the outputs. With a table, each
  // output adds its share to a target that starts as 0. An area must not enlarge, and writes all.
  // Only its vectors come in runs.
  static AxisPass scatter(const Spec& spec, int run = 1);

  Signature in;
  ImageParam source;
  Var line{"line"}, o{"o"}, m{"m"}, n{"n"}, lane{"lane"};
  RDom tap;               // a gather's run and runs; a scatter's run, lane, runs and outputs
  Func window{"window"};  // what an area's lines share
  Func sums{"sums"}, folded{"folded"}, result{"result"};
};

}  // namespace halokern::gen
