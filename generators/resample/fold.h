// Reductions on a GPU, of rows that hold no whole vectors. A block copies its sources to shared
// memory, and makes two passes that meet there.
//
// The vertical pass reads each source row once, and adds it to the `taps` target rows that read it.
// So it takes the table of the opposite direction. The source rows whose windows start at one
// target row are a gap, and a thread unrolls the gaps of its rows, so that its sums stay in
// registers. The horizontal pass gathers any number of taps, each for a block of four rows with one
// load.
//
// A tile's planes lie side by side, as one row of lines, so that even narrow ones fill the warps.
// With three axes a row is a dense slice: the first pass takes the depth, and the second both
// others.
#pragma once

#include "generators/resample/frame.h"
#include "generators/resample/gather.h"

namespace halokern::gen {

struct Fold {
  static constexpr int kBlock = 4;

  // An item of either pass has `rows` rows, and one of the first has `lanes` lines.
  Fold(const Spec& spec, int rows, int lanes, int unroll);

  Signature in;
  Frame frame{in};
  Gather horizontal, vertical, depth;
  Runs sources{"sources"};

  // A thread takes one item of a pass in each turn.
  Var i = sources.i, thread = sources.thread, tile = sources.tile, turn{"turn"};
  Var j{"j"}, lane{"lane"}, row{"row"}, block{"block"};
  // Of a tile: where it starts, its sources, their rows' weights, and the first row of each gap.
  Func origin{"origin"}, copied{"copied"}, tile_weights{"tile_weights"}, tile_gaps{"tile_gaps"};
  // Of an item of the first pass: where its lines lie, the same two, and its sums.
  Func lines{"lines"}, weights{"weights"}, gaps{"gaps"}, sums{"sums"};
  Func folded{"folded"}, column{"column"}, result{"result"};

  Expr folded_size;
  RDom add;  // the taps of a row, the rows of a gap, and the gaps
  // These loops write `folded` and `result`. An item's loop has one turn, within its guard.
  struct Loops {
    RVar j, block, lane, item, turn, thread, tile;
  } keep, store;
};

}  // namespace halokern::gen
