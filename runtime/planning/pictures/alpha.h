// Pictures with alpha. Each is premultiplied, resized by itself and divided again, in scratch
// memory. It then goes on the batch like a picture that needs no resize.
#pragma once

#include "kernels/pictures.h"
#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

// Takes the call's scratch memory, and runs the whole job. Its images are those of `pictures`.
void run_with_alpha(Preparation job, const std::vector<Picture>& pictures,
                    std::span<const int> channels);

}  // namespace halokern::detail::pictures
