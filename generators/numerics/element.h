// Storage types, and the one place where values are widened and rounded.
#pragma once

#include <Halide.h>

#include <string>

namespace halokern::gen {

// Stands for the float32 with these 16 bits on top, until the pass join_halves.
inline constexpr const char* kAsHighHalf = "as_high_half";

struct Element {
  std::string name;
  Halide::Type storage;  // 16-bit floats are stored as their bits
  Halide::Type compute;

  static Element named(const std::string& name);

  int bytes() const { return storage.bytes(); }
  bool may_widen_to_subnormal() const { return name != "f16"; }
  Halide::Expr widen(const Halide::Expr& stored) const;
  // To nearest even. NaN stays NaN, and uint8 saturates.
  Halide::Expr round(const Halide::Expr& value) const;
};

}  // namespace halokern::gen
