// Estimates of one CPU thread's time. A plan that is fast on the shapes of models can waste nearly
// all of its work on others, and these show it. They are fitted to timings of random calls, and
// are good to a factor of two.
#pragma once

#include "runtime/planning/resample/passes.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {

// To move the elements that the call must touch.
double least_nanoseconds(const Problem& problem);

double nanoseconds_of(const Pass& pass);
double nanoseconds_of(const Passes& passes);
// These two give 0 for a short call.
double nanoseconds_of_staged(const Problem& problem, const Choice& choice, bool expands);
double nanoseconds_of_direct(const Problem& problem, const Choice& choice);
double nanoseconds_to_repack(const ConstTensorView& source);

}  // namespace halokern::detail
