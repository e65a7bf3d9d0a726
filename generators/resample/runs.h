// Copies a GPU block's tile between a flat tensor and shared memory. The tile is a few runs that
// are contiguous in the tensor, and each lies in shared memory at the same place within a vector.
// So all but their ends move in aligned vectors, whatever the width of a row.
//
// The ends of a run go element by element, unless the vectors round them lie in a part of the
// tensor that is known to have no gaps.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

class Runs {
 public:
  // It has one plane, unless its rows follow each other in the tensor.
  struct Tile {
    Expr first;  // in the tensor. It depends on `tile`.
    Expr width, height, planes;
    Expr row_stride, plane_stride, slice_stride;
    int slices = 1;
  };

  explicit Runs(std::string name) : name_(std::move(name)) {}

  // Call it first.
  void lay_out(const Tile& box, const Element& type, const Expr& threads);
  // Where a plane starts in shared memory.
  Expr start_of(const Expr& plane) const { return box_.first % lanes_ + plane * plane_pitch_; }
  Expr size() const { return vectors_ * lanes_; }

  // These define `to`. All of the tensor from `begin` to `end` may be read.
  void copy_in(Func& to, const ImageParam& from, const Expr& begin, const Expr& end);
  void copy_out(Func& to, const Func& from, const Expr& tiles);

  Expr row_pitch, slice_pitch;
  Var i{"i"}, thread{"thread"}, tile{"tile"};
  // The kinds of turn move the vectors of a lone run, those of several runs, and the ends.
  struct {
    RVar lane, turn, kind, thread, tile;
  } loops;

 private:
  struct Indices {
    Expr in_tensor, in_tile;
  };
  // Any of the tensor's vectors from `lowest` to `limit` may be moved whole.
  Indices define(const Expr& tiles, const Expr& lowest, const Expr& limit);

  std::string name_;
  Tile box_;
  int lanes_ = 0;
  Expr threads_, plane_pitch_, vectors_;
  Expr count_, length_, stride_, pitch_;  // of the runs of a slice
};

}  // namespace halokern::gen
