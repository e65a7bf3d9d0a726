// The forward of the nearest modes: a copy of bits. PyTorch's index is cheap, so it needs no table.
// A form with a filter reads its indices from that filter's tables. Else the map's origin must be
// 0. The layouts "rows" and "aligned_rows" have the dimensions (x, y, z, c, n), and the source's
// pixels lie `pixel_stride` apart. "channels", "aligned_channels" and "strided" have (c, x, y, z,
// n). With one axis, y and z have length 1.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Nearest {
  Nearest(const Spec& spec, int alignment);

  static bool runs_along_rows(const Spec& spec);

  Signature in;
  Expr rows_per_task = in.integer("rows_per_task");
  // Dimension 0 is x along rows, and c along channels.
  Var d0{"d0"}, d1{"d1"}, d2{"d2"}, d3{"d3"}, n{"n"};
  Func source_column{"source_column"}, gathered{"gathered"}, result{"result"};
};

}  // namespace halokern::gen
