// What the kernels on enlarged logits read. A tensor has the dimensions (x, y, z, c, n), or those
// without c if it has one value a pixel, and any strides.
#pragma once

#include "generators/resample/gather.h"

namespace halokern::gen {

// Promises that the others have the model's extents and strides, so that one offset serves them
// all.
void share_layout(const ImageParam& model, const std::vector<ImageParam>& others);

// One of the enlarged logits. Schedules compute whole blocks, so x and c may lie past the end.
struct Site {
  Expr x, y, z, c, n;
  bool may_overhang = true;

  // The nearest element of a tensor.
  Expr read(const ImageParam& tensor) const;
};

// The table of an axis on which no output has more than two taps; see resample/tables.h.
class TwoTaps {
 public:
  // The weights are those of the source `first`, which is never 0, and of the next.
  struct Entry {
    Expr first, near, far;
  };

  TwoTaps(const Signature& in, const Spec& spec, const std::string& name);

  Entry operator()(const Expr& o) const;

 private:
  ImageParam table_;
};

// Class indices of any width.
class Labels {
 public:
  static constexpr int kIgnored = -1, kOutOfRange = -2;

  explicit Labels(const Signature& in);

  // The class, or one of the two values above.
  Expr at(const Site& site) const;
  // The class, or anything where there is none.
  Expr unchecked_at(const Site& site) const;
  std::vector<Expr> likely() const { return {bytes_ == 8, bytes_ == 1}; }

  Expr classes;

 private:
  // `finish` makes an int of the label, in whichever type that has.
  Expr read(const Site& site, const std::function<Expr(const Expr&)>& finish) const;

  Expr bytes_, ignore_index_;
  std::vector<ImageParam> narrow_;
  ImageParam wide_;
};

// A tensor of any float type, bool or uint8. The type is chosen at run time, so that it does not
// multiply the kernels. One that is absent reads as 1.
class Numbers {
 public:
  Numbers(const Signature& in, const Halide::Type& compute, const std::string& name);

  Expr at(const Site& site) const;
  std::vector<Expr> likely() const { return {bytes_ == 1, bytes_ == 4}; }

 private:
  Halide::Type compute_;
  Expr bytes_, is_bfloat_;
  Expr largest_byte_;  // 1 for bool, in which any byte but 0 is true
  ImageParam bits8_, bits16_, bits32_, bits64_;
};

}  // namespace halokern::gen
