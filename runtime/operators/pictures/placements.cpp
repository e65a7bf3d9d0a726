// Where pictures go, and how large, with the roundings of the libraries that they follow.
#include <cmath>

#include "runtime/operators/pictures/checks.h"

namespace halokern {

using namespace detail;

namespace {

void check_sizes(const Call& call, PictureSize picture, PictureSize batch) {
  pictures::check_size(call, "the picture", picture);
  pictures::check_size(call, "the batch", batch);
}

// As Python rounds, whatever the thread's rounding mode.
int64_t round_to_even(double value) {
  return static_cast<int64_t>(value - std::remainder(value, 1));
}

// A picture's sides as reals, once it and the lengths that go with it are checked.
struct Sides {
  Sides(const char* function, PictureSize picture, std::initializer_list<int64_t> lengths)
      : height(static_cast<double>(picture.height)), width(static_cast<double>(picture.width)) {
    const Context context;
    const Call call(function, context, Device::cpu());
    pictures::check_size(call, "the picture", picture);
    for (const int64_t length : lengths) {
      if (length >= 1 && length <= pictures::kLongestResizedSide) continue;
      call.fail(ErrorCode::InvalidArgument, "lengths and counts must be from 1 to ",
                pictures::kLongestResizedSide, ", got ", length);
    }
  }

  template <class Resize>
  PictureSize each(Resize resize) const {
    return {static_cast<int64_t>(resize(height)), static_cast<int64_t>(resize(width))};
  }
  double scale_into(PictureSize bounds) const {
    return std::min(static_cast<double>(bounds.height) / height,
                    static_cast<double>(bounds.width) / width);
  }

  double height, width;
};

}  // namespace

Placement center_crop(PictureSize picture, PictureSize batch, int64_t shorter_side, CropLike like) {
  const Context context;
  const Call call("center_crop", context, Device::cpu());
  check_sizes(call, picture, batch);
  pictures::check_size(call, "the shorter side", {shorter_side, shorter_side});
  if (like != CropLike::Torchvision && like != CropLike::Transformers)
    call.fail(ErrorCode::InvalidArgument, "like must be Torchvision or Transformers");

  const int64_t shorter = std::min(picture.height, picture.width);
  const PictureSize resized{picture.height * shorter_side / shorter,
                            picture.width * shorter_side / shorter};
  auto offset = [&](int64_t excess) {
    if (like == CropLike::Transformers) return -(excess >> 1);
    return excess < 0 ? -excess / 2 : -round_to_even(static_cast<double>(excess) / 2);
  };
  return {resized, offset(resized.height - batch.height), offset(resized.width - batch.width)};
}

Placement letterbox(PictureSize picture, PictureSize batch, bool scale_up) {
  const Context context;
  check_sizes(Call("letterbox", context, Device::cpu()), picture, batch);
  auto ratio = [](int64_t to, int64_t from) {
    return static_cast<double>(to) / static_cast<double>(from);
  };
  const double scale = std::min({ratio(batch.height, picture.height),
                                 ratio(batch.width, picture.width), scale_up ? HUGE_VAL : 1});
  auto scaled = [&](int64_t side) {
    return std::max<int64_t>(1, round_to_even(static_cast<double>(side) * scale));
  };
  const PictureSize resized{scaled(picture.height), scaled(picture.width)};
  return {resized, (batch.height - resized.height) / 2, (batch.width - resized.width) / 2};
}

PictureSize fit_shorter_side(PictureSize picture, int64_t side, int64_t longest_side) {
  const Sides sides("fit_shorter_side", picture, {side, longest_side == 0 ? 1 : longest_side});
  const auto [shorter, longer] = std::minmax(sides.height, sides.width);
  const auto most = static_cast<double>(longest_side);
  auto exact = static_cast<double>(side);
  if (longest_side != 0 && longer / shorter * exact > most) exact = most * shorter / longer;
  const int64_t rounded = round_to_even(exact);
  if (rounded == std::min(picture.height, picture.width)) return picture;
  const auto other = static_cast<int64_t>(exact * longer / shorter);
  return picture.width < picture.height ? PictureSize{other, rounded} : PictureSize{rounded, other};
}

PictureSize fit_longer_side(PictureSize picture, int64_t side) {
  const Sides sides("fit_longer_side", picture, {side});
  const double scale = sides.scale_into({side, side});
  return sides.each([&](double length) { return length * scale + 0.5; });
}

PictureSize fit_within(PictureSize picture, PictureSize bounds) {
  const Sides sides("fit_within", picture, {bounds.height, bounds.width});
  const double scale = sides.scale_into(bounds);
  return sides.each([&](double length) { return length * scale; });
}

PictureSize fit_pixels(PictureSize picture, int64_t unit, int64_t least, int64_t most) {
  const Sides sides("fit_pixels", picture,
                    {unit, least, std::min(most, pictures::kLongestResizedSide)});
  const auto step = static_cast<double>(unit), pixels = sides.height * sides.width;
  const PictureSize nearest =
      sides.each([&](double length) { return round_to_even(length / step) * unit; });
  if (nearest.height * nearest.width > most) {
    const double shrink = std::sqrt(pixels / static_cast<double>(most));
    return sides.each(
        [&](double length) { return std::max(1.0, std::floor(length / shrink / step)) * step; });
  }
  if (nearest.height * nearest.width >= least) return nearest;
  const double growth = std::sqrt(static_cast<double>(least) / pixels);
  return sides.each([&](double length) { return std::ceil(length * growth / step) * step; });
}

// The bounds of the search show in its result.
PictureSize fit_patches(PictureSize picture, int64_t patch, int64_t most) {
  constexpr double kTolerance = 1e-5, kLargestScale = 100;
  const Sides sides("fit_patches", picture, {patch, most});
  auto grid_at = [&](double scale) {
    return sides.each(
        [&](double length) { return std::ceil(length * scale / static_cast<double>(patch)); });
  };
  double fits = kTolerance / 10;
  for (double too_large = kLargestScale; too_large - fits >= kTolerance;) {
    const double middle = (fits + too_large) / 2;
    const PictureSize grid = grid_at(middle);
    (grid.height * grid.width <= most ? fits : too_large) = middle;
  }
  const PictureSize grid = grid_at(fits);
  return {grid.height * patch, grid.width * patch};
}

Tiling fit_tiles(PictureSize picture, const std::vector<PictureSize>& canvases) {
  const Sides sides("fit_tiles", picture, {std::ssize(canvases)});
  const PictureSize canvas = std::ranges::min(canvases, {}, [&](PictureSize each) {
    const PictureSize fitted = fit_within(picture, each);
    const int64_t kept = std::min(fitted.height * fitted.width, picture.height * picture.width);
    return std::pair(-kept, each.height * each.width);
  });
  // With one canvas there was nothing to compare, and so nothing has checked it.
  const double scale =
      Sides("fit_tiles", picture, {canvas.height, canvas.width}).scale_into(canvas);
  PictureSize resized = sides.each([&](double length) { return std::ceil(length * scale); });
  resized = {std::min(resized.height, canvas.height), std::min(resized.width, canvas.width)};
  return {canvas,
          {resized, (canvas.height - resized.height) / 2, (canvas.width - resized.width) / 2}};
}

}  // namespace halokern
