// Measures a bundle's candidates on this machine. Each slot ends with a verdict in the journal:
//   {"target", "hardware", "knobs" (null if the current choice stays),
//    "cases": [{"label", "before", "after", "floor"}]}, with times in seconds.
#pragma once

#include "bench/tune/bundle.h"

namespace halokern::tune {

std::string verdict_key(const Slot& slot);

// Runs search_slots in worker processes until it is done. A candidate that crashes a worker, or
// keeps it silent for `patience` seconds, is recorded as failed.
void supervise_search(const Bundle& bundle, double deadline, double patience);

// The worker's part. It returns its exit code.
int search_slots(const Bundle& bundle, double deadline);

}  // namespace halokern::tune
