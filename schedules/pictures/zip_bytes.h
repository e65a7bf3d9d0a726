#pragma once
#include "schedules/passes/pass.h"
namespace halokern::gen {
// Puts in the byte shuffles that a CPU has within each block of 16, which cost a third of those
// across a vector. An interleaving of 16 lines becomes a transpose by them. kDotZipped(a, b,
// weights) weighs two bytes by the halves of a word, and leaves its lanes in an order that kUnzip
// undoes.
Pass zip_bytes();
inline constexpr int kZippedBytes = 16;
inline constexpr const char *kDotZipped = "dot_zipped", *kUnzip = "unzip";
}  // namespace halokern::gen
