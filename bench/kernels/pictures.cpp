#include "bench/kernels/pictures.h"

#include "bench/kernels/resizes.h"
#include "runtime/operators/pictures/checks.h"
#include "tests/reference/pictures.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using Rows = std::vector<std::vector<int64_t>>;

// So many numbers for each of `count` pictures, or nothing.
Rows rows_of(const Case& c, const char* key, size_t count, size_t length) {
  Rows rows = field(c.args, key, Rows());
  auto fits = [&](const auto& row) { return row.size() == length; };
  if (rows.empty() || (rows.size() == count && std::ranges::all_of(rows, fits))) return rows;
  throw std::runtime_error(
      detail::concat("'", key, "' must have ", length, " numbers for each picture"));
}

ResizeLike library_of(const Case& c) {
  const auto name = field<std::string>(c.args, "like", "pillow13");
  for (int code = 0; code <= static_cast<int>(ResizeLike::Torchvision); ++code) {
    if (detail::pictures::name_of_library(ResizeLike{code}) == name) return ResizeLike{code};
  }
  throw std::runtime_error("unknown library '" + name + "'");
}

// They have their shapes, and no memory.
std::vector<Picture> pictures_of(const Case& c) {
  const size_t count = c.args.value("pictures", Json::array()).size();
  if (count == 0)
    throw std::runtime_error("'pictures' must list their heights, widths and channels");
  const Rows shapes = rows_of(c, "pictures", count, 3), resized = rows_of(c, "resized", count, 2),
             offsets = rows_of(c, "offsets", count, 2), canvases = rows_of(c, "canvases", count, 2);
  std::vector<Picture> pictures;
  for (size_t n = 0; n < count; ++n) {
    Picture& picture = pictures.emplace_back(Picture{{nullptr, DType::U8, shapes[n]}});
    if (!offsets.empty()) picture.placement = {{}, offsets[n][0], offsets[n][1]};
    if (!resized.empty()) picture.placement.resized = {resized[n][0], resized[n][1]};
    if (!canvases.empty()) picture.canvas = {canvases[n][0], canvases[n][1]};
  }
  return pictures;
}

}  // namespace

// Operands: the pictures, and then the result.
Recipe pictures_recipe(const Case& c) {
  require_known_keys(c.args, {"pictures", "planar", "resized", "offsets", "canvases", "channels",
                              "mode", "like", "merge", "starts"});
  const std::vector<Picture> pictures = pictures_of(c);
  const PreparePicturesOptions options{interpolate_options_of(c, "bicubic").mode, library_of(c),
                                       one_or_more<int>(c.args, "channels")};
  const PatchOrder order{field(c.args, "merge", 1), one_or_more<int64_t>(c.args, "starts")};
  const bool has_patches = c.op == "prepare_patches";

  Recipe recipe;
  for (const Picture& picture : pictures) {
    const Dims& shape = picture.pixels.shape();
    const Dims strides = field(c.args, "planar", false) ? Dims{shape[1], 1, shape[0] * shape[1]}
                                                        : contiguous_strides(shape);
    recipe.operands.push_back({DType::U8, shape, strides, 0, 255});
  }
  recipe.operands.push_back(output(c, c.dtype.value(), c.shape));
  recipe.call = [=](Views v, const Context& context) {
    std::vector<Picture> placed = pictures;
    for (size_t n = 0; n < placed.size(); ++n) placed[n].pixels = v[n];
    has_patches ? prepare_patches(placed, v.back(), order, options, context)
                : prepare_pictures(placed, v.back(), options, context);
  };
  recipe.check = [=, type = c.dtype.value(), shape = c.shape](const Reader& read) {
    std::vector<reference::Values> levels;
    levels.reserve(pictures.size());
    for (const Picture& picture : pictures)
      levels.push_back(read(levels.size(), 0, picture.pixels.element_count()));
    const reference::Values wanted =
        has_patches ? reference::prepare_patches(pictures, levels, type, shape, order, options)
                    : reference::prepare_pictures(pictures, levels, type, shape, options);
    return read(pictures.size(), 0, std::ssize(wanted)) == wanted
               ? std::nullopt
               : std::optional<std::string>("some elements differ from the reference's");
  };
  return recipe;
}

}  // namespace halokern::bench
