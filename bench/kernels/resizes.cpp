#include "bench/kernels/resizes.h"

#include "runtime/planning/resample/modes.h"
#include "tests/reference/interpolate.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

InterpolationMode mode_named(const Json& name) {
  Json names;
  for (int i = 0; const auto mode = detail::find_mode(InterpolationMode{i}); ++i) {
    if (name == mode->name) return mode->mode;
    names.push_back(mode->name);
  }
  throw std::runtime_error("unknown mode " + name.dump() + "; use one of " + names.dump());
}

template <class Options>
struct Resize {
  using Function = void(const ConstTensorView&, const TensorView&, const Options&, const Context&);

  // The first `batch_axes` hold planes that are resized alike, so two of them are checked.
  Recipe recipe(const Case& c, const Dims& large, const Options& options, int batch_axes) const {
    const bool is_backward = c.direction != Direction::Forward;
    const DType type = c.dtype.value();
    const bool is_float = type <= DType::F64;
    Recipe recipe;
    recipe.operands = {
        input(c, type, is_backward ? large : c.shape, is_float ? -1 : 0, is_float ? 1 : 100),
        output(c, type, is_backward ? c.shape : large)};
    recipe.call = [=, run = is_backward ? backward : forward](Views v, const Context& context) {
      run(v[0], v[1], options, context);
    };

    Dims small_plane = c.shape, large_plane = large;
    int64_t planes = 1;
    for (int d = 0; d < batch_axes; ++d) {
      planes *= large[d];
      small_plane[d] = large_plane[d] = 1;
    }
    recipe.check = [=, expected = expected](const Reader& read) -> std::optional<std::string> {
      const int64_t sources = support::element_count(is_backward ? large_plane : small_plane);
      const int64_t targets = support::element_count(is_backward ? small_plane : large_plane);
      for (const int64_t plane : {planes - 1, int64_t{0}}) {
        const auto wanted = expected(type, read(0, plane * sources, sources), small_plane,
                                     large_plane, options, is_backward);
        if (auto mismatch =
                reference::first_mismatch(type, read(1, plane * targets, targets), wanted))
          return mismatch;
        if (sources + targets > 500'000) break;
      }
      return std::nullopt;
    };
    return recipe;
  }

  Function *forward, *backward;
  std::function<std::vector<reference::Expected>(DType, const reference::Values&, const Dims&,
                                                 const Dims&, const Options&, bool)>
      expected;
};

}  // namespace

InterpolateOptions interpolate_options_of(const Case& c, const char* default_mode) {
  InterpolateOptions o{.align_corners = field(c.args, "align_corners", false),
                       .antialias = field(c.args, "antialias", false),
                       .scale_factor = one_or_more<double>(c.args, "scale_factor")};
  const Json mode = c.args.value("mode", Json(default_mode));
  for (const Json& name : mode)
    (mode.is_array() ? o.modes.emplace_back() : o.mode) = mode_named(name);
  for (const Json& ends : c.args.value("window", Json::array())) {
    if (!ends.is_array() || ends.size() != 2 || !ends[0].is_number() || !ends[1].is_number())
      throw std::runtime_error("'window' must be a list of [start, stop], got " +
                               c.args["window"].dump());
    o.window.push_back({ends[0], ends[1]});
  }
  return o;
}

Recipe interpolate_recipe(const Case& c) {
  require_known_keys(c.args,
                     {"size", "scale_factor", "mode", "align_corners", "antialias", "window"});
  const InterpolateOptions o = interpolate_options_of(c, "nearest");
  const Resize<InterpolateOptions> resize{interpolate, interpolate_backward,
                                          reference::interpolate};
  return resize.recipe(c, interpolate_shape(c.shape, one_or_more<int64_t>(c.args, "size"), o), o,
                       2);
}

Recipe onnx_resize_recipe(const Case& c) {
  require_known_keys(
      c.args,
      {"roi", "scales", "sizes", "axes", "mode", "coordinate_transformation_mode", "nearest_mode",
       "keep_aspect_ratio_policy", "antialias", "exclude_outside", "cubic_coeff_a"});
  OnnxResizeOptions o{one_or_more<double>(c.args, "roi"), one_or_more<float>(c.args, "scales"),
                      one_or_more<int64_t>(c.args, "sizes"), one_or_more<int64_t>(c.args, "axes")};
  auto read = [&](const char* key, auto& value) { value = field(c.args, key, value); };
  read("mode", o.mode);
  read("coordinate_transformation_mode", o.coordinate_transformation_mode);
  read("nearest_mode", o.nearest_mode);
  read("keep_aspect_ratio_policy", o.keep_aspect_ratio_policy);
  read("antialias", o.antialias);
  read("exclude_outside", o.exclude_outside);
  read("cubic_coeff_a", o.cubic_coeff_a);
  const Dims large = onnx_resize_shape(c.shape, o);

  // Leading axes that the options leave alone are planes, which the reference must take as 1 long.
  int batch_axes = 0;
  for (; batch_axes < c.shape.size() - 1; ++batch_axes) {
    const int d = batch_axes;
    const bool is_listed =
        o.axes.empty() ||
        std::ranges::count(o.axes, d) + std::ranges::count(o.axes, d - c.shape.size()) > 0;
    const bool is_kept =
        o.axes.empty() && o.roi.empty() && large[d] == c.shape[d] &&
        (o.sizes.empty() ? o.scales[d] == 1 : o.keep_aspect_ratio_policy == "stretch");
    if (is_listed && !is_kept) break;
  }
  auto expected = [=](DType type, const reference::Values& values, const Dims& from, const Dims& to,
                      OnnxResizeOptions options, bool backward) {
    for (int d = 0; d < batch_axes && options.axes.empty() && !options.sizes.empty(); ++d)
      options.sizes[d] = 1;
    return reference::onnx_resize(type, values, from, to, options, backward);
  };
  return Resize<OnnxResizeOptions>{onnx_resize, onnx_resize_backward, expected}.recipe(c, large, o,
                                                                                       batch_axes);
}

}  // namespace halokern::bench
