// The enlarged rows, sorted into gaps. All rows of a gap lie between the same two source rows, so
// they share those rows' loads and their enlargement along the other axes.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

// There is a gap below each source row or, with `by_output`, one for each enlarged row.
struct GapTable {
  explicit GapTable(const Spec& spec);

  Signature in;
  Var i{"i"}, field{"field"};
  Func start{"start"}, result{"result"};
};

class Gaps {
 public:
  Gaps(const Signature& in, const Spec& spec);

  // Its first enlarged row. It ends where the next one starts.
  Expr start(const Expr& gap) const;
  Expr source_row(const Expr& gap) const;  // the one above it
  // The weights of the two source rows in an enlarged one. The first is never 0.
  Expr above(const Expr& y) const;
  Expr below(const Expr& y) const;

 private:
  ImageParam table_;
};

}  // namespace halokern::gen
