// What the kernels on enlarged logits read. A tensor has the dimensions (x, y, z, c, n), or those
// without c if it has one value a pixel, and any strides.
#pragma once

#include "generators/logits/signature.h"

namespace halokern::gen {

// One of the enlarged logits. Schedules compute whole blocks, so x, y and c may lie past the end.
struct Site {
  Expr x, y, z, c, n;

  // The nearest element of a tensor.
  Expr read(const ImageParam& tensor) const;
};

// The logits that are taken together, and so share their loads.
struct LogitBlock {
  int lanes, rows, classes;
};

// The table of an axis on which no output has more than two taps; see resample/tables.h.
class TwoTaps {
 public:
  TwoTaps(const Signature& in, const Spec& spec, const std::string& name);

  Expr first(const Expr& o) const;
  Expr weight(const Expr& o, int tap) const { return table_(o, 1 + tap); }

 private:
  ImageParam table_;
};

// The logits before they are enlarged, which happens along z, then x, then y in every kernel. So
// all of them see the same bits.
class Logits {
 public:
  // Each `lanes` neighbouring columns share their loads.
  Logits(const Signature& in, const Spec& spec, int lanes);

  // Defines `horizontal` over `vars`: a row of the source at `at.y`, enlarged along x and z.
  void define_rows(const std::vector<Var>& vars, const Site& at);
  Expr extent(int dimension) const { return source_.dim(dimension).extent(); }
  Expr is_flat() const { return extent(2) == 1; }

  Gather horizontal;

 private:
  Element type_;
  ImageParam source_;
  TwoTaps depth_;
};

// Class indices of any width.
class Labels {
 public:
  static constexpr int kIgnored = -1, kOutOfRange = -2;

  explicit Labels(const Signature& in);

  // The class, or one of the two values above.
  Expr at(const Site& site) const;

  Expr classes;

 private:
  Expr bytes_, ignore_index_;
  std::vector<ImageParam> narrow_;
  ImageParam wide_;
};

// A tensor of any float type, bool or uint8. The type is chosen at run time, so that it does not
// multiply the kernels. One that is absent reads as 1.
class Numbers {
 public:
  Numbers(const Signature& in, const Spec& spec, const std::string& name);

  Expr at(const Site& site) const;

 private:
  Halide::Type compute_;
  Expr bytes_, is_bfloat_;
  ImageParam bits8_, bits16_, bits32_, bits64_;
};

}  // namespace halokern::gen
