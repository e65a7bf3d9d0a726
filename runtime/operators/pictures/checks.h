// The checks of prepare_pictures and prepare_patches that need no placement.
#pragma once

#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

inline constexpr int64_t kMostChannelsInAll = 1 << 16;

void check_size(const Call& call, std::string_view name, PictureSize size,
                int64_t longest = kLongestSide);
// `batch` is (N, C, height, width) or (P, C, T, height, width), and has passed a check of its rank.
void check_batch(const Call& call, const Operand& batch);
// All but the mode and the library.
void check_options(const Call& call, const PreparePicturesOptions& options,
                   const ConstTensorView& batch);
const Filter& checked_filter(const Call& call, const PreparePicturesOptions& options);
void check_picture(const Call& call, const Operand& picture, int64_t channels,
                   const PreparePicturesOptions& options);

std::string_view name_of_library(ResizeLike like);

}  // namespace halokern::detail::pictures
