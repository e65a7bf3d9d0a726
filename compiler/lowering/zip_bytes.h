#pragma once

#include "compiler/lowering/pass.h"

namespace halokern::gen {

inline constexpr int kZippedBytes = 16;
// dot_zipped(a, b, weights) weighs two bytes by the halves of a word. It leaves its lanes in an
// order that unzip(value) undoes.
inline constexpr const char *kDotZipped = "dot_zipped", *kUnzip = "unzip";

// Puts in the byte shuffles that a CPU has within each block of 16, as those across a vector cost
// several times more. They make the two calls above, and the transpose of 16 lines.
Pass zip_bytes();

}  // namespace halokern::gen
