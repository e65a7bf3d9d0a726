// The rows of a norm's table of coefficients. generators/norms/formulas.h says what they mean.
#pragma once

namespace halokern::detail::norm_table {

inline constexpr int kMean = 0, kScale = 1, kShift = 2, kTilt = 3, kOffset = 4, kRows = 5;

}  // namespace halokern::detail::norm_table
