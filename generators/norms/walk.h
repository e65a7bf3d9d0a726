// How the norms' passes walk over a dense tensor, in either layout.
//
// The tensor is a list of runs, and a run is a list of pixels of `period` columns each. A column of
// a run has one set of coefficients, and one set of sums.
//   rows       a run is a plane, and its one column is its channel
//   channels   a run is an image or the whole batch, and its columns are the channels
//   unaligned  either, for the elements that lie in no whole vector of a GPU's
//
// A row is the fewest pixels that fill whole vectors. A thread goes down the rows at one place, and
// so meets the same columns at every step. A piece is some rows of one run, and a block takes a
// tile of a piece or a stack of pieces. A GPU's vectors must be aligned, so there the rows are
// those of the whole tensor, and a run of an odd size starts within one.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct WalkChoices {
  int lanes;
  int unroll;   // the steps whose loads are in flight together
  int threads;  // of a block, or 0 for one at each vector of its tile, as on a CPU
  bool backwards = false;
};

class Walk {
 public:
  // Pixels count from the start of the launch. The origin is that of the first row.
  struct Piece {
    Expr run, origin, first_pixel, end_pixel;
  };
  // What a block keeps for one element of its rows, or in the form `rows` for one of its pieces.
  struct Slot {
    Piece piece;
    Expr entry;
  };
  // Where a thread's vector lies at some step, in units of the alignment; and its piece's elements.
  struct Step {
    Expr place, first_element, end_element, is_whole;
  };

  Walk(const Signature& signature, const Spec& spec, const WalkChoices& choices);

  Piece piece(const Expr& index) const;
  Slot slot_of_block() const;
  Expr slot_of_thread() const;
  Step step(const Expr& index, const Expr& of_thread, const Expr& of_block) const;
  // How many elements of its piece a slot stands for.
  Expr count(const Slot& at) const;
  Expr channel(const Slot& at) const;
  Expr group(const Slot& at) const;
  bool is_serial() const { return choices.threads == 0; }

  WalkChoices choices;
  bool by_rows;
  int alignment;
  Signature in;
  Expr pixels = in.integer("pixels"), period = in.integer("period");
  Expr row_shift = in.integer("row_shift"), lanes = in.integer("lanes");
  // A block's threads are `across` vectors of `down` rows, in each of `stack` pieces.
  Expr across = in.integer("across"), down = in.integer("down"), stack = in.integer("stack");
  Expr tiles = in.integer("tiles"), slices = in.integer("slices"), span = in.integer("span");
  // Whole vectors take `batches` x `unroll` steps. The others take a loop of their own.
  Expr batches = in.integer("batches"), edge_steps = in.integer("edge_steps");
  Expr is_aligned = in.scalar(Halide::Bool(), "is_aligned");
  Expr first_run = in.integer("first_run"), first_slice = in.integer("first_slice");
  Expr first_start = in.integer("first_start"), pieces = in.integer("pieces");
  Expr blocks = in.integer("blocks"), blocks_per_task = in.integer("blocks_per_task");
  // A channel has `fold` columns. `groups` counts those of the whole batch.
  Expr fold = in.integer("fold"), channels = in.integer("channels");
  Expr channels_in_group = in.integer("channels_in_group"), groups = in.integer("groups");
  Expr width, threads, slots;

  Var lane{"lane"}, thread{"thread"}, slot{"slot"}, block{"block"};
  Func start{"start"};  // of each thread

 private:
  Expr block_in_memory() const;
  Expr plane(const Slot& at) const;
};

}  // namespace halokern::gen
