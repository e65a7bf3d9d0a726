#pragma once

#include "halokern/mask.h"
#include "runtime/c/boundary.h"

namespace halokern::detail::c {

MaskView mask_view(const halokern_mask* mask);

}  // namespace halokern::detail::c
