// Memory for a kernel's intermediates, which each thread keeps from call to call.
#pragma once

#include <cstdint>

namespace halokern::detail::cpu {

// It is valid until this thread's next request for that slot.
void* workspace(int slot, std::int64_t bytes);
// Frees those of this thread that only an unusual call needs. None may be in use.
void trim_workspaces();

}  // namespace halokern::detail::cpu
