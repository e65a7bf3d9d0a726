// The pixels that a point reads: a box with `taps` of them along each axis.
//
// A window always lies inside the input, so its loads need no guard, and its rows are runs of
// memory. Near an edge it is shifted inwards. The padding then folds into its weights, and a pixel
// that the filter does not reach is no tap.
#pragma once

#include "generators/sampling/points.h"

namespace halokern::gen {

class Window {
 public:
  // What its table holds beside the offset.
  enum class Use {
    Blending,    // weights, which are 0 for what is no tap
    Weighing,    // weights and taps. In the linear mode, what is no tap has the padding's weight.
    Derivative,  // those, and the slopes of the weights along the given coordinates
  };
  using Corner = std::array<int, 3>;

  // The wrapper gives strides in units of `alignment` elements.
  Window(const Signature& signature, const Spec& spec, Use use, int alignment = 1);

  // In elements, of the pixel at a corner. `is_contiguous` lets a schedule load whole rows.
  Expr offset(const Values& corner, const Expr& point, const Expr& image) const;
  Expr weight(int axis, int tap, const Expr& point, const Expr& image) const;
  Expr slope(int axis, int tap, const Expr& point, const Expr& image) const;
  Expr is_tap(const Values& corner, const Expr& point, const Expr& image) const;
  // The product of a corner's weights.
  Expr weight(const Corner& corner, const Expr& point, const Expr& image) const;

  int side(int axis) const { return axis < axes ? taps : 1; }
  std::vector<Corner> corners() const;
  // Reduces the corners axis by axis. `join` gets the axis, and the values along it.
  Expr reduce(const std::function<Expr(const Corner&)>& value,
              const std::function<Expr(int, const Values&)>& join) const;

  int axes, taps, alignment;
  Points points;
  Signature in;
  Values lengths = integers_per_axis(in, "side"), strides = integers_per_axis(in, "stride");
  Expr reach = in.integer("reach");  // of an offset, either way
  Expr is_contiguous = in.scalar(Halide::Bool(), "is_contiguous");
  Expr is_normalized = in.scalar(Halide::Bool(), "is_normalized");
  Expr pads_zeros = in.scalar(Halide::Bool(), "pads_zeros");
  Expr reflects = in.scalar(Halide::Bool(), "reflects");

  // For each axis, a position in pixels after the padding, and its slope along the coordinate.
  Func positions{"positions"};
  Func table{"table"};

 private:
  struct Axis {
    Expr start;
    Values weights, slopes, is_tap;
  };

  Values position(int axis) const;
  Axis nearest(const Expr& x, const Expr& length) const;
  Axis linear(const Expr& x, const Expr& length) const;
  Axis cubic(const Expr& x, const Expr& length) const;
};

inline Values values_of(const Window::Corner& corner) { return {corner[0], corner[1], corner[2]}; }

}  // namespace halokern::gen
