// The values of the string attributes of ONNX's Resize. Each default comes first.
#pragma once

#include <array>
#include <string_view>

namespace halokern::detail::onnx {

enum class Mode { Nearest, Linear, Cubic };
inline constexpr std::array<std::string_view, 3> kModes = {"nearest", "linear", "cubic"};

enum class Coordinates {
  HalfPixel,
  Symmetric,
  PyTorch,
  AlignCorners,
  Asymmetric,
  Crop,
  ForNearest
};
inline constexpr std::array<std::string_view, 7> kCoordinates = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",  "align_corners",
    "asymmetric", "tf_crop_and_resize",   "tf_half_pixel_for_nn"};

enum class NearestMode { PreferFloor, PreferCeil, Floor, Ceil };
inline constexpr std::array<std::string_view, 4> kNearestModes = {
    "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};

enum class Policy { Stretch, NotLarger, NotSmaller };
inline constexpr std::array<std::string_view, 3> kPolicies = {"stretch", "not_larger",
                                                              "not_smaller"};

}  // namespace halokern::detail::onnx
