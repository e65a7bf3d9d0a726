// Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (SC 2011).
#pragma once

#include <Halide.h>

#include <vector>

namespace halokern::gen {

// Four uint32 words. All three arguments are uint64; the counter is (offset, block), low words
// first.
std::vector<Halide::Expr> philox(const Halide::Expr& key, const Halide::Expr& offset,
                                 const Halide::Expr& block, const Halide::Target& target);

}  // namespace halokern::gen
