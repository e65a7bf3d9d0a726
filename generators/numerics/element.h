// Storage types, and the one place where values are widened and rounded.
#pragma once

#include <Halide.h>

#include <string>

namespace halokern::gen {

struct Element {
  std::string name;
  Halide::Type storage;  // 16-bit floats are stored as their bits
  Halide::Type compute;

  static Element named(const std::string& name);

  int bytes() const { return storage.bytes(); }
  Halide::Expr widen(const Halide::Expr& stored) const;
  // To nearest even. NaN stays NaN, and uint8 saturates.
  Halide::Expr round(const Halide::Expr& value) const;
};

}  // namespace halokern::gen
