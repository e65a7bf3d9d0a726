// Resampling of images with contiguous rows, one axis after another, tile by tile.
//
// Tensors are (x, y, z, c, n). A row holds `channels` interleaved values a pixel, so channels-last
// images with few channels are rows too. The vertical pass reads or writes whole vectors, so it
// takes the larger tensor:
//   expand   depth -> `rows` -> horizontal -> `stage` -> vertical
//   shrink   depth -> vertical -> `rows` -> horizontal
// With one spatial axis, y counts planes and there is no vertical pass.
//
// The layouts are:
//   aligned      the larger tensor has whole, aligned vectors
//   unaligned    its rows are contiguous, unless the form makes that end strided
//   rows         they hold one channel, and a vector of target columns shares its sources
//   channels     they hold a vector of channels or more, which the horizontal pass runs along
//   compensated  as unaligned, for three axes and any number of taps
//
// Indices from a table defeat bounds inference, so every intermediate is indexed within its tile.
// The wrapper chooses the tile at run time, and says how many sources it spans.
#pragma once

#include "generators/resample/gather.h"

namespace halokern::gen {

struct Staged {
  enum class Order { Expand, Shrink };

  // The sizes that a schedule fixes at compile time.
  struct Blocking {
    int source_lanes = 1, target_lanes = 1;  // columns that move as one vector
    int group = 1;    // target rows that share the loads of the vertical pass
    int group_x = 1;  // target columns that share those of the horizontal pass
    int rows = 1;     // rows that share the weights of the horizontal pass
    int planes = 1;   // planes that share their weights
    int unroll_x = 1, unroll_y = 1, unroll_z = 1;
    int channels = 1;  // of a pixel, that move as one vector
    // A tile's planes are slices, of one volume after another, so that it walks along memory.
    bool stacks_slices = false;
    bool deals_items = false;  // store.x counts iterations, and store.y threads, over a flat list
  };

  Staged(const Spec& spec, Order order, Gather::Sum sum, const Blocking& blocking);

  Blocking blocking;
  Signature in;
  // The tile, in vectors, runs of rows and runs of planes; and its sources, in vectors and blocks.
  Expr tile_x = in.integer("tile_x"), tile_y = in.integer("tile_y"), tile_c = in.integer("tile_c");
  Expr span_x = in.integer("span_x"), span_y = in.integer("span_y");
  Expr threads = in.integer("threads");

  Var i{"i"}, x{"x"};                      // source and target column
  Var j{"j"}, block{"block"}, row{"row"};  // row = block * rows + j
  Var channel{"channel"}, plane{"plane"}, tile{"tile"};
  Gather horizontal, vertical, depth;
  ImageParam source;
  // What the tables say of the tile's sources: its first vector and row, each target column's
  // pixel and first column, and each group's first row.
  Func origin{"origin"}, first_columns{"first_columns"}, first_rows{"first_rows"};
  Func loaded{"loaded"}, rows{"rows"}, columns{"columns"}, stage{"stage"}, result{"result"};

  // The loops of the final store. An item is a vector of a run of rows, in a run of planes.
  struct {
    RVar lane, j, plane, x, y, c, tile;
  } store;
  // The loops that fill `stage` pixel by pixel, where vectors run along the channels.
  struct {
    RVar lane, vector, pixel;
  } fill;
};

}  // namespace halokern::gen
