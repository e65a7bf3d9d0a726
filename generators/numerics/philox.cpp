#include "generators/numerics/philox.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

std::vector<Expr> philox(const Expr& key, const Expr& offset, const Expr& block,
                         const Target& target) {
  // A CPU multiplies the low halves of 64-bit lanes, so words that stay there need no shuffles.
  const Type word = target.has_gpu_feature() ? UInt(32) : UInt(64);
  auto low = [&](const Expr& e) { return cast(word, e); };
  auto high = [&](const Expr& e) { return cast(word, e >> 32); };
  auto times = [](const Expr& e, uint64_t factor) {
    return (u64(e) & Expr(uint64_t{0xffffffff})) * Expr(factor);
  };

  std::vector<Expr> state = {low(offset), high(offset), low(block), high(block)};
  for (uint32_t round = 0; round < 10; ++round) {
    Expr key0 = cast(word, u32(key) + Expr(round * 0x9E3779B9U));
    Expr key1 = cast(word, u32(key >> 32) + Expr(round * 0xBB67AE85U));
    Expr product0 = times(state[0], 0xD2511F53);
    Expr product1 = times(state[2], 0xCD9E8D57);
    state = {high(product1) ^ state[1] ^ key0, low(product1), high(product0) ^ state[3] ^ key1,
             low(product0)};
  }
  // Without sharing, the rounds would expand to an exponential tree.
  for (Expr& e : state) e = Internal::common_subexpression_elimination(u32(e));
  return state;
}

}  // namespace halokern::gen
