// The interpolation filters. Along one axis, each says which inputs an output reads, and how much.
#pragma once

#include "generators/resample/axis_map.h"

namespace halokern::gen {

// Output `o` reads the inputs in [begin, end). Both ends never decrease with `o`.
struct Window {
  Expr begin, end;
  // In float64. The weights of an antialiasing filter are still to be divided by their sum.
  std::function<Expr(const Expr& input)> weight;
  // The same ends before the edges cut them, if what lies outside goes to the edges.
  Expr outer_begin = {}, outer_end = {};
};

std::vector<const Filter*> filters();
// `filter` is one of filters(). Its shape is a function of the distance from its centre.
Expr shape_of(const Filter& filter, const Expr& distance);
Window window_of(const Filter& filter, const AxisMap& map, const Expr& o);

}  // namespace halokern::gen
