#include "bench/plans/draws.h"

#include <bit>
#include <cmath>

#include "bench/kernels/resizes.h"

namespace halokern::bench {
namespace {

// Those of a view of this shape.
Dims strides_in(const std::string& layout, Dims shape) {
  const int last = shape.size() - 1;
  if (layout == "cropped") shape[last] += 3;
  if (layout == "every other") shape[last] *= 2;
  if (layout.ends_with("from a cat")) shape[1] += shape[1] / 3 + 1;
  if (layout == "transposed") std::swap(shape[last], shape[last - 1]);

  Dims strides = layout.starts_with("channels last") ? channels_last_strides(shape)
                                                     : contiguous_strides(shape);
  if (layout == "every other") strides[last] = 2;
  if (layout == "transposed") std::swap(strides[last], strides[last - 1]);
  for (int axis = 0; axis <= last && layout == "broadcast"; ++axis) strides[axis] = 0;
  return strides;
}

}  // namespace

Recipe Draw::recipe() const {
  Recipe recipe = interpolate_recipe(call);
  Operand& source = recipe.operands.front();
  source.strides = strides_in(source_layout, source.shape);
  return recipe;
}

// Evenly in the logarithm.
double Draws::between(double low, double high) {
  return low * std::pow(high / low, static_cast<double>(random_() >> 11) * 0x1p-53);
}

std::vector<int64_t> Draws::sides() {
  // Many models have powers of two, whose rows crowd a few sets of the caches.
  const bool is_round = is_usual_ && random_() % 2 == 0;
  auto length = [&](double low, double high) {
    const auto any = static_cast<uint64_t>(std::lround(between(low, high)));
    return static_cast<int64_t>(is_round ? std::bit_floor(any) : any);
  };
  switch (random_() % (is_usual_ ? 24 : 8)) {
    case 0:
      return {length(100, 1e6)};
    case 1:
      return {length(4, 130), length(8, 200), length(8, 200)};
    case 2:
      return {length(100, 1e5), length(1, 5)};
    default:
      return {length(5, 1100), length(5, 1100)};
  }
}

Json Draws::resize(const std::vector<int64_t>& sides) {
  const double usual = between(0.2, 5), whole = one_of({2.0, 2.0, 4.0, 0.5});
  const double extreme = between(1e-3, 1e3);
  const double ratio = is_usual_ ? one_of({usual, usual, whole})
                                 : one_of({usual, usual, whole, extreme, extreme, 0.0});
  const double last = is_usual_ ? ratio : one_of({ratio, ratio, ratio, ratio, 1.0, 1 / extreme});
  Json size = Json::array();
  for (const int64_t& side : sides) {
    const double own = &side == &sides.back() ? last : ratio;
    size.push_back(std::max(1L, std::lround(static_cast<double>(side) * own)));
  }
  const bool is_plain = is_usual_ && ratio == whole;
  const std::string mode = is_plain ? one_of({"nearest", "linear", "linear", "cubic"})
                                    : one_of({"nearest", "area", "linear", "linear", "cubic"});
  const int flag = is_plain || mode == "nearest" || mode == "area" ? 0 : one_of({0, 0, 1, 2});
  return {{"size", size}, {"mode", mode}, {"align_corners", flag == 1}, {"antialias", flag == 2}};
}

Draw Draws::next() {
  using enum DType;
  Draw draw;
  Case& c = draw.call;
  c.op = "interpolate";
  c.device = device_;
  c.dtype = one_of({F32, F32, F32, BF16, F16, F64, U8});
  c.direction = c.dtype == U8 || random_() % 2 == 0 ? Direction::Forward : Direction::Backward;
  is_usual_ = random_() % 2 == 0;
  draw.source_layout = is_usual_ || random_() % 3 == 0
                           ? one_of({"dense", "channels last"})
                           : one_of({"cropped", "every other", "transposed", "from a cat",
                                     "channels last from a cat", "broadcast"});
  c.channels_last =
      draw.source_layout.starts_with("channels last") != (!is_usual_ && random_() % 4 == 0);
  for (double elements = 0; elements < static_cast<double>(most_elements_) / 256 ||
                            elements > static_cast<double>(most_elements_);) {
    const int64_t channels = one_of({1, 2, 3, 4, 8, 19, 21, 32, 64, 96, 150, 256, 2048});
    c.shape = {std::lround(between(1, 32)),
               c.dtype == U8 ? one_of<int64_t>({1, 3, 3, channels}) : channels};
    const std::vector<int64_t> from = sides();
    c.args = resize(from);
    double inputs = 1, outputs = 1;
    for (const int64_t side : from) {
      outputs *= c.args["size"][c.shape.size() - 2].get<double>();
      inputs *= static_cast<double>(side);
      c.shape.push_back(side);
    }
    elements = static_cast<double>(c.shape[0] * c.shape[1]) * std::max(inputs, outputs);
  }
  return draw;
}

}  // namespace halokern::bench
