// The default thread pool. It starts threads as calls ask for them, takes calls from many threads
// at once, and starts afresh after fork.
#pragma once

#include <functional>

namespace halokern::detail::cpu {

// Runs the tasks on at most `threads` threads, the caller's among them.
void run_on_pool(int count, int threads, const std::function<void(int)>& task);

// In a shared library, keeps dlclose from taking code that a thread may yet run.
void stay_loaded();

}  // namespace halokern::detail::cpu
