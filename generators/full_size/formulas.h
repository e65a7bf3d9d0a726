// The losses on logits at full size. What a formula gives says whether it is added up or stored.
#pragma once

#include "generators/full_size/sums.h"

namespace halokern::gen::full_size {

// The loss and the weight. It may also store each pixel's loss.
PixelTerms cross_entropy(Tile& t, const Spec& spec);
Tile::OfClass cross_entropy_gradient(Tile& t, const Spec& spec);

// p, p * t and t. A fourth term is NaN if a label is out of range.
ClassTerms overlap(Tile& t, const Spec& spec);
Tile::OfClass overlap_gradient(Tile& t, const Spec& spec);

}  // namespace halokern::gen::full_size
