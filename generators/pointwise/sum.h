// The map-reduce pattern: partial sums of a map's values over fixed chunks, with no atomics.
//
// A chunk is `steps` x `accumulators` vectors. Each lane of an accumulator adds its few steps in
// turn, and the rest is a balanced tree, so the order is fixed and the error does not grow with the
// size. The wrapper sums the partial sums with the same pattern, until one is left.
#pragma once

#include "generators/pointwise/map.h"

namespace halokern::gen {

struct Sum {
  Sum(const Map& map, int lanes, int accumulators);

  int lanes, accumulators, bundles;

  Var lane{"lane"}, accumulator{"accumulator"}, bundle{"bundle"}, chunk{"chunk"};
  RDom step;
  Func lane_sums{"lane_sums"}, accumulator_sums{"accumulator_sums"}, bundle_sums{"bundle_sums"};
  Func result{"result"};
};

}  // namespace halokern::gen
