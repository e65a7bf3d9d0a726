// Resampling with few taps an axis, as in every usual enlargement and the gradient of every
// usual reduction. A thread keeps the weights of a few columns, and a window of horizontally
// filtered rows slides down through its registers. Each position of the window emits the target
// rows that read it, so no product is computed twice.
//
// A form has the taps, the axes and one of these layouts:
//   channels     pixels hold whole, aligned vectors, and a thread's lanes are one of them
//   pairs        the same, but a vector is two channels
//   aligned      the target's rows of one channel hold such vectors, and the source's need not
//   rows         any rows of one channel
//   interleaved  any rows of dense pixels
// In the last three a load would fetch one element, and the window would wait for each row. So a
// block first copies all its sources to shared memory, unless the load is strided. That is for
// reductions, whose sources would crowd other blocks out. In the last two layouts the target leaves
// through shared memory, since stores that share a sector run at about half the rate.
#pragma once

#include "abi/sliding_form.h"
#include "generators/resample/frame.h"

namespace halokern::gen {

struct Sliding {
  // The window moves `steps` rows in an iteration.
  Sliding(const Spec& spec, int lanes, int steps);

  detail::SlidingForm form;
  Signature in;
  Frame frame{in};
  Runs sources{"sources"}, targets{"targets"};
  Expr entries = in.integer("entries");  // of the vertical table, that a tile reads

  Var i = sources.i, thread = sources.thread, tile = sources.tile;
  Var lane{"lane"}, row{"row"}, position{"position"};
  // Of a tile: where it starts, its sources, and its part of the vertical table.
  Func origin{"origin"}, copied{"copied"}, tile_weights{"tile_weights"}, tile_rows{"tile_rows"};
  // Of a thread: each column's weights and first source, and the first column's target.
  Func column_weights{"column_weights"}, columns{"columns"}, sink{"sink"};
  // At each position of the window: its rows, and the first target row that reads them.
  Func window{"window"}, first_rows{"first_rows"};
  Func row_weights{"row_weights"}, values{"values"};  // of a target row
  Func finished{"finished"}, result{"result"};

  // These loops write `finished` if the form is staged, and else `result`.
  struct {
    RVar lane, row, step, iteration, thread, tile;
  } emit;
};

}  // namespace halokern::gen
