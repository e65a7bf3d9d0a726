// Two calls that stand for a CPU's byte instructions, until the pass zip_bytes.
#pragma once

namespace halokern::gen {

inline constexpr int kZippedBytes = 16;
// dot_zipped(a, b, weights) weighs two bytes by the halves of a word. It leaves its lanes in an
// order that unzip(value) undoes.
inline constexpr const char *kDotZipped = "dot_zipped", *kUnzip = "unzip";

}  // namespace halokern::gen
