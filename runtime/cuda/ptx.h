// One PTX serves every card, but only those from compute capability 8.0 can round to bfloat16 in
// one instruction. Kernels hold a conversion that nothing else uses in its place.
#pragma once

#include <string>
#include <string_view>

namespace halokern::detail::cuda {

// The text to load on this card, or to assemble for it.
std::string ptx_for_card(std::string_view ptx, int compute_capability);

}  // namespace halokern::detail::cuda
