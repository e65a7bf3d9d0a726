// center_crop and letterbox, with the roundings of the libraries that they follow.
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

}  // namespace halokern
