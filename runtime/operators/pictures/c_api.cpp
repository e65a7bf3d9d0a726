// The C functions whose arguments are not those of C++.
#include <algorithm>

#include "glue/pictures.h"
#include "runtime/planning/lines/preparation.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

hk::Picture picture_of(const halokern_picture& given, size_t index, bool has_alpha) {
  const bool has_strides = std::ranges::any_of(given.strides, [](int64_t s) { return s != 0; });
  const halokern_tensor pixels{const_cast<uint8_t*>(given.data),
                               HALOKERN_UINT8,
                               3,
                               given.shape,
                               has_strides ? given.strides : nullptr,
                               given.device_type,
                               given.device_index};
  const auto [height, width, top, left] = given.placement;
  try {
    hk::Picture picture{view("it", &pixels), {std::nullopt, top, left}, given.flip != 0, has_alpha};
    if (height != 0 || width != 0) picture.placement.resized = hk::PictureSize{height, width};
    return picture;
  } catch (const hk::Error& error) {
    throw hk::Error(error.code(),
                    hk::detail::concat("picture ", index, " is no view: ", error.what()));
  }
}

void copy_out(const hk::Placement& from, halokern_placement* to) {
  require("placement", to);
  const hk::PictureSize resized = from.resized.value_or(hk::PictureSize{});
  *to = {resized.height, resized.width, from.top, from.left};
}

void copy_out(hk::PictureSize from, halokern_picture_size* to) {
  require("size", to);
  *to = {from.height, from.width};
}

// Two of the options belong to the pictures in C++.
std::vector<hk::Picture> pictures_of(const halokern_picture* pictures, size_t count,
                                     const halokern_prepare_pictures_options* options) {
  const auto o = read(options, HALOKERN_PREPARE_PICTURES_DEFAULTS);
  if (count > 0) require("pictures", pictures);
  std::vector<int> alpha =
      list<int>("has_alpha", o.has_alpha_count, o.has_alpha, std::max<size_t>(count, 1));
  if (alpha.size() <= 1) alpha.assign(count, alpha.empty() ? 0 : int{alpha[0]});
  if (alpha.size() != count) {
    throw hk::Error(
        hk::ErrorCode::InvalidArgument,
        hk::detail::concat("has_alpha must have 1 or ", count, " flags, got ", alpha.size()));
  }
  const auto sides = list<int64_t>("canvases", o.canvases_count, o.canvases, 2 * count);
  if (!sides.empty() && sides.size() != 2 * count) {
    throw hk::Error(
        hk::ErrorCode::InvalidArgument,
        hk::detail::concat("canvases must have ", 2 * count, " sides, got ", sides.size()));
  }
  std::vector<hk::Picture> all;
  all.reserve(count);
  for (size_t n = 0; n < count; ++n) {
    all.push_back(picture_of(pictures[n], n, alpha[n] != 0));
    if (!sides.empty()) all.back().canvas = hk::PictureSize{sides[2 * n], sides[2 * n + 1]};
  }
  return all;
}

}  // namespace

halokern_status halokern_prepare_pictures(const halokern_picture* pictures, size_t count,
                                          const halokern_tensor* batch,
                                          const halokern_prepare_pictures_options* options,
                                          const halokern_execution* execution) {
  return guarded("prepare_pictures", [&] {
    hk::prepare_pictures(pictures_of(pictures, count, options), view("the batch", batch),
                         options_of(options), Execution(execution));
  });
}

halokern_status halokern_prepare_patches(const halokern_picture* pictures, size_t count,
                                         const halokern_tensor* patches, int32_t merge,
                                         const int64_t* starts,
                                         const halokern_prepare_pictures_options* options,
                                         const halokern_execution* execution) {
  return guarded("prepare_patches", [&] {
    const std::vector<hk::Picture> all = pictures_of(pictures, count, options);
    const hk::PatchOrder order{merge, list<int64_t>("starts", starts ? count : 0, starts, count)};
    hk::prepare_patches(all, view("the patches", patches), order, options_of(options),
                        Execution(execution));
  });
}

halokern_status halokern_center_crop(int64_t height, int64_t width, int64_t batch_height,
                                     int64_t batch_width, int64_t shorter_side, int32_t like,
                                     halokern_placement* placement) {
  return guarded("center_crop", [&] {
    copy_out(hk::center_crop({height, width}, {batch_height, batch_width}, shorter_side,
                             hk::CropLike{like}),
             placement);
  });
}

halokern_status halokern_letterbox(int64_t height, int64_t width, int64_t batch_height,
                                   int64_t batch_width, int32_t scale_up,
                                   halokern_placement* placement) {
  return guarded("letterbox", [&] {
    copy_out(hk::letterbox({height, width}, {batch_height, batch_width}, scale_up != 0), placement);
  });
}

halokern_status halokern_fit_shorter_side(int64_t height, int64_t width, int64_t side,
                                          int64_t longest_side, halokern_picture_size* size) {
  return guarded("fit_shorter_side", [&] {
    copy_out(hk::fit_shorter_side({height, width}, side, longest_side), size);
  });
}

halokern_status halokern_fit_longer_side(int64_t height, int64_t width, int64_t side,
                                         halokern_picture_size* size) {
  return guarded("fit_longer_side",
                 [&] { copy_out(hk::fit_longer_side({height, width}, side), size); });
}

halokern_status halokern_fit_within(int64_t height, int64_t width, int64_t most_height,
                                    int64_t most_width, halokern_picture_size* size) {
  return guarded("fit_within", [&] {
    copy_out(hk::fit_within({height, width}, {most_height, most_width}), size);
  });
}

halokern_status halokern_fit_pixels(int64_t height, int64_t width, int64_t unit, int64_t least,
                                    int64_t most, halokern_picture_size* size) {
  return guarded("fit_pixels",
                 [&] { copy_out(hk::fit_pixels({height, width}, unit, least, most), size); });
}

halokern_status halokern_fit_patches(int64_t height, int64_t width, int64_t patch, int64_t most,
                                     halokern_picture_size* size) {
  return guarded("fit_patches",
                 [&] { copy_out(hk::fit_patches({height, width}, patch, most), size); });
}

halokern_status halokern_fit_tiles(int64_t height, int64_t width,
                                   const halokern_picture_size* canvases, size_t count,
                                   halokern_picture_size* canvas, halokern_placement* placement) {
  return guarded("fit_tiles", [&] {
    check_list("canvases", count, canvases, hk::detail::pictures::kLongestSide);
    require("canvas", canvas);
    std::vector<hk::PictureSize> sizes;
    for (const auto& each : std::span(canvases, count)) sizes.push_back({each.height, each.width});
    const hk::Tiling tiling = hk::fit_tiles({height, width}, sizes);
    copy_out(tiling.placement, placement);
    copy_out(tiling.canvas, canvas);
  });
}
