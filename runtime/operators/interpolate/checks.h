// The limits and the types that every resize shares.
#pragma once

#include "runtime/core/call.h"

namespace halokern::detail {

inline constexpr int64_t kMaxLength = 1'000'000'000;

// The axes from `first_axis` on are spatial.
void check_spatial_lengths(const Call& call, const char* name, const Dims& shape, int first_axis);
void check_spatial_strides(const Call& call, const Operand& operand, int first_axis);
// `weighted_mode` names a mode that does more than copy, if the call has one.
void check_resized_types(const Call& call, const Operand& input, const Operand& output,
                         std::string_view weighted_mode, bool backward);

}  // namespace halokern::detail
