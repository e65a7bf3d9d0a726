// Chooses how a call's data passes through a CPU's caches, and moves it so.
#pragma once

#include "abi/traffic.h"

namespace halokern::detail::cpu {

// For the bytes of a tensor that could be asked for ahead, and those that could be written in whole
// lines. With 0 threads, the call may use every allowed core.
Traffic traffic_for(std::int64_t prefetchable, std::int64_t streamable, int threads);

// Never faults.
void prefetch(std::uintptr_t address, int bytes);
// Copies past the caches, and on x86 needs AVX. Other threads see the bytes after this one's next
// `finish_streaming`.
void stream(void* to, const void* from, int bytes);
void finish_streaming();
// Writes out what the run holds, so that a store of so many bytes at `address` can continue it.
// Whole lines are streamed.
void make_room(Run& run, char* held, std::int64_t address, int bytes);

}  // namespace halokern::detail::cpu
