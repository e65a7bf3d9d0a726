// One PTX serves every card, and newer cards get what it cannot hold:
// - From compute capability 8.0, one instruction rounds to bfloat16, and another copies to shared
//   memory while the thread goes on. In their place, kernels hold instructions that nothing else
//   uses.
// - From 9.0, a kernel may start while the one before it in the stream is ending. It first waits
//   for that one's memory, so only the latency of its launch is hidden.
#pragma once

#include <string>
#include <string_view>

namespace halokern::detail::cuda {

inline constexpr int kFirstCardToStartEarly = 90;

// The text to load on this card, or to assemble for it.
std::string ptx_for_card(std::string_view ptx, int compute_capability);

}  // namespace halokern::detail::cuda
