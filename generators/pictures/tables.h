// Fills the tables of a list of axes, with the weights of another library to the bit.
//
// The form's filter is one of Pillow's and torchvision's if it antialiases. Otherwise it is
// OpenCV's linear one, or a nearest, which is written as a pair of OpenCV's weights.
#pragma once

#include "generators/pictures/records.h"

namespace halokern::gen::pictures {

// An item is a vector of `lanes` outputs of one axis.
struct WeightTables {
  WeightTables(const Spec& spec, int lanes);

  Signature in;
  Var lane{"lane"}, k{"k"}, item{"item"};
  Expr vectors, most_pairs;  // of any axis
  Record<AxisRecord> axis;
  Func per_output{"per_output"};  // what takes a loop to find, if anything does
  RDom step;                      // that loop
  Func weights{"weights"}, result{"result"};
  RDom store;  // the lanes, a pair's three words, the pairs and the items
};

}  // namespace halokern::gen::pictures
