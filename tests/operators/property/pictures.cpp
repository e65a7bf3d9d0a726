// prepare_pictures, as operators.cpp describes the other functions.
#include "tests/reference/pictures.h"

#include "tests/operators/property/trial.h"

namespace halokern::property {
namespace {

// A trial spoils a shape by lengthening its first axis, but a picture may have any height. So a
// picture is drawn as a stack of one, and a spoilt one keeps its fourth axis.
ConstTensorView unstacked(const ConstTensorView& stack) {
  if (stack.rank() != 4 || stack.shape()[0] != 1) return stack;
  auto rest = [](const Dims& dims) { return Dims{dims[1], dims[2], dims[3]}; };
  return {stack.data(), stack.dtype(), rest(stack.shape()), rest(stack.strides()), stack.device()};
}

}  // namespace

void try_pictures(Trial& t) {
  using enum ErrorCode;
  using enum InterpolationMode;
  PreparePicturesOptions options{t.one_in(32) ? Area
                                              : t.one_of({Bilinear, Bicubic, Nearest, Lanczos})};
  if (t.one_in(3)) options.like = ResizeLike::Torchvision;
  if (t.one_in(options.mode == Bilinear ? 2 : 32)) options.like = ResizeLike::OpenCV;
  t.require(options.like == ResizeLike::OpenCV ? options.mode == Bilinear || options.mode == Nearest
                                               : options.mode != Area,
            InvalidArgument);
  auto side = [&](int64_t longest = 1 << 20) {
    const int64_t length = t.length(4);
    t.require(length > 0, InvalidArgument);
    t.require(length <= longest, LimitExceeded);
    return length;
  };
  // Unsigned, as a wild length may be any number.
  auto offset = [&] { return static_cast<int64_t>(static_cast<std::uint64_t>(t.length(4)) - 4); };

  const Dims shape = {t.between(1, 3), t.between(1, 6), side(), side()};
  std::vector<Picture> pictures;
  std::vector<Values> levels;
  for (int64_t n = 0; n < shape[0]; ++n) {
    const Operand pixels = t.input(DType::U8, {1, side(), side(), shape[1]}, {0, 255});
    Placement placement;
    if (t.one_in(2)) placement = {PictureSize{side(1 << 30), side(1 << 30)}, offset(), ~offset()};
    pictures.push_back({unstacked(pixels), placement, t.one_in(2)});
    levels.push_back(pixels.values);
  }
  const DType type = t.one_in(2) ? DType::U8 : t.float_type();
  if (type != DType::U8) options.mean = options.stddev = {0.3};
  const Operand batch = t.output(type, shape, Role::Output);
  if (!t.call([&](const Context& context) { prepare_pictures(pictures, batch, options, context); }))
    return;
  const Values expected = reference::prepare_pictures(pictures, levels, type, shape, options);
  t.expect_each("pictures", batch,
                [&](int64_t i) { return Expected{expected[i], Expected::kExact}; });
}

}  // namespace halokern::property
