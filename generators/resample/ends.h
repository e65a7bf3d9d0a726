// The ends of a resampling kernel: how it loads its source and stores its target.
//
// The spec gives each end a type and a layout, and the store an epilogue. Some kernels store the
// elements at an edge twice, so a store may depend on nothing but the value.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

std::vector<const Epilogue*> epilogues();

class Ends {
 public:
  Ends(const Signature& in, const Spec& spec);

  // From the source's storage to the compute type, and from that to the target's.
  Expr load(const Expr& stored) const { return source.widen(stored); }
  Expr store(const Expr& value) const;

  // What a kernel may assume of its rows, if it would like them to start at this alignment.
  void lay_out_source(const Halide::OutputImageParam& buffer, int alignment) const;
  void lay_out_target(const Halide::OutputImageParam& buffer, int alignment) const;
  // For a kernel whose addressing takes contiguous rows only.
  void refuse_strided_ends() const;

  Element source, target;

 private:
  Form form_;
  std::vector<Expr> options_;
};

}  // namespace halokern::gen
