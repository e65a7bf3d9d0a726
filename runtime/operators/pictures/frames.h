// Which part of the batch each picture has.
#pragma once

#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

// A picture's size once it is resized, and where its canvas lies.
struct Framed {
  PictureSize resized;
  Frame frame;
};

// After those of the pictures come frames with no canvas, for the patches that are left over.
std::vector<Framed> frames_in_batch(const Call& call, const std::vector<Picture>& pictures,
                                    const ConstTensorView& batch);
std::vector<Framed> frames_in_patches(const Call& call, const std::vector<Picture>& pictures,
                                      const ConstTensorView& patches, const PatchOrder& order);

}  // namespace halokern::detail::pictures
