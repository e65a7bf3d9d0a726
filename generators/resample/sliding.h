// Resampling with few taps an axis, as in every usual enlargement and the gradient of every
// usual reduction. A thread keeps the weights of a few columns, and a window of horizontally
// filtered rows slides down through its registers. Each position of the window emits the target
// rows that read it, so no product is computed twice.
//
// A form has the taps, the axes and one of these layouts:
//   channels     pixels hold whole, aligned vectors, and a thread's lanes are one of them
//   pairs        the same, but a vector is two channels
//   aligned      the target's rows of one channel hold such vectors, and the source's need not
//   rows         any rows of one channel; the threads alternate along the tile for their lanes
//   interleaved  the same, for rows of dense pixels
// Stores that share a sector of memory run at about half the rate, so the last two lay out each
// tile in shared memory as it will lie in the target, and copy it from there in aligned vectors.
//
// Both tensors are flat. Strides and widths count vectors where a tensor has them, and else
// elements. With one axis, y counts planes.
#pragma once

#include "abi/sliding_form.h"
#include "generators/signature.h"

namespace halokern::gen {

struct Sliding {
  // The window moves `steps` rows in an iteration.
  Sliding(const Spec& spec, int lanes, int steps);

  detail::SlidingForm form;
  Signature in;
  Expr tile_size = in.integer("tile_size");  // of `finished`

  Var i{"i"}, lane{"lane"}, row{"row"}, position{"position"}, thread{"thread"}, tile{"tile"};
  // Once a thread: the tile's first source row, and each column's weights and offsets.
  Func top{"top"}, column_weights{"column_weights"}, columns{"columns"};
  // At each position of the window: its rows, and the first target row that reads them.
  Func window{"window"}, first_rows{"first_rows"};
  Func row_weights{"row_weights"}, values{"values"};  // of a target row
  Func finished{"finished"}, result{"result"};
  // The tile's segments in the target, and the place of one piece of them.
  Func segments{"segments"}, pieces{"pieces"};

  // These loops write `finished` if the form is staged, and else `result`.
  struct {
    RVar lane, row, step, iteration, thread, tile;
  } emit;
  // These copy it: first the whole vectors, and in the second round what they left at the ends.
  struct {
    RVar lane, iteration, round, thread, tile;
  } copy;
};

}  // namespace halokern::gen
