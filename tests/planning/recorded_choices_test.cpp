// Holds the plan, the variants and the scratch size of seeded dry runs against those on record.
// After a change that is meant, run it with HALOKERN_RECORD=1, and read the records' diff.
#include <cstring>
#include <fstream>
#include <random>

#include "bench/kernels/operators.h"
#include "runtime/core/text.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using detail::concat;

// Samplings have the last seeds.
constexpr int kCalls = 2200, kFirstSampling = 2000;

struct DrawnCall {
  std::string description;
  std::function<void(const Context&)> run;
};

// Only whole numbers are drawn, so that every machine makes the same calls.
class Draw {
 public:
  Draw(int seed, Device device) : random_(seed), device_(device) {}

  DrawnCall call(bool samples) {
    const int64_t kind = samples ? 20 : between(0, 19);
    if (kind == 0) return pictures();
    bench::Case c = kind < 3    ? activation()
                    : kind < 5  ? loss()
                    : kind < 8  ? logits()
                    : kind < 9  ? onnx_resize()
                    : kind < 20 ? interpolate()
                                : sampling();
    c.channels_last = c.shape.size() > 3 && one_in(3);
    if (!c.dtype) c.dtype = one_of({DType::F16, DType::BF16, DType::F32, DType::F32, DType::F64});
    if (!c.direction) c.direction = one_of({bench::Direction::Forward, bench::Direction::Backward});

    const bench::Recipe recipe = bench::recipe_for(c);
    std::vector<TensorView> views;
    views.reserve(recipe.operands.size());
    for (const bench::Operand& operand : recipe.operands)
      views.emplace_back(nullptr, operand.type, operand.shape, operand.strides, device_);
    const bool has_gaps = one_in(6);
    if (has_gaps) views[0] = with_gaps(views[0]);
    return {concat(c.op, " ", name_of(*c.direction), " ", *c.dtype, " ", c.shape,
                   c.channels_last ? " last " : " ", has_gaps ? "gaps " : "", c.args.dump()),
            [call = recipe.call, views](const Context& context) { call(views, context); }};
  }

 private:
  int64_t between(int64_t low, int64_t high) { return low + random_() % (high - low + 1); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> list) {
    return list.begin()[between(0, std::ssize(list) - 1)];
  }

  // Each power of two is as likely as another, and half of the lengths are round.
  int64_t length(int most_bits) {
    const int64_t least = int64_t{1} << between(0, most_bits);
    return one_in(2) ? least : between(least, 2 * least);
  }

  Dims images(int64_t axes) {
    Dims shape = {length(3), one_of<int64_t>({1, 2, 3, 4, 7, 16, 19, 64, 150, 256})};
    for (int axis = 0; axis < axes; ++axis) shape.push_back(length(axes == 1 ? 16 : 18 / axes));
    return shape;
  }

  std::vector<int64_t> resized(const Dims& shape, bool enlarges) {
    const int64_t kind = between(0, 5), factor = one_of<int64_t>({2, 2, 4, 8});
    const int64_t percent = between(enlarges ? 100 : 15, enlarges ? 500 : 100);
    std::vector<int64_t> size;
    for (int axis = 2; axis < shape.size(); ++axis) {
      const int64_t whole = enlarges ? shape[axis] * factor : shape[axis] / factor;
      const int64_t n = kind < 2 ? whole : kind < 5 ? shape[axis] * percent / 100 : length(8);
      size.push_back(std::max<int64_t>(n, 1));
    }
    return size;
  }

  TensorView with_gaps(const TensorView& view) {
    Dims strides = view.strides();
    const bool is_crop = one_in(2);
    for (int axis = 0; axis < strides.size(); ++axis)
      strides[axis] *= is_crop && strides[axis] == 1 ? 1 : 2;
    return {nullptr, view.dtype(), view.shape(), strides, device_};
  }

  bench::Case any(const char* op) {
    bench::Case c;
    c.op = op;
    c.shape = images(one_of({1, 2, 2, 2, 3}));
    return c;
  }

  bench::Case activation() {
    bench::Case c = any(one_of({"leaky_relu", "relu6", "rrelu", "silu", "gelu", "softplus"}));
    if (c.op == "rrelu") c.args["training"] = true;
    if (c.op.find("relu") != std::string::npos) c.args["mask"] = one_in(2);
    return c;
  }

  bench::Case loss() {
    bench::Case c = any(one_of({"binary_cross_entropy", "binary_cross_entropy_with_logits"}));
    c.args["reduction"] = one_of({"none", "sum", "mean"});
    if (one_in(4)) c.args["weight"] = {1};
    return c;
  }

  bench::Case logits() {
    bench::Case c =
        any(one_of({"interpolate_argmax", "interpolate_threshold", "interpolate_cross_entropy",
                    "interpolate_binary_cross_entropy_with_logits", "interpolate_overlap"}));
    c.args["size"] = resized(c.shape, /*enlarges=*/true);
    if (c.op.find("entropy") != std::string::npos) c.args["reduction"] = one_of({"none", "mean"});
    if (c.op == "interpolate_overlap") c.args["labels"] = one_in(2);
    if (c.op.ends_with("argmax") || c.op.ends_with("threshold"))
      c.direction = bench::Direction::Forward;
    return c;
  }

  bench::Case onnx_resize() {
    bench::Case c = any("onnx_resize");
    c.args["sizes"] = resized(c.shape, one_in(2));
    for (int axis = 2; axis < c.shape.size(); ++axis) c.args["axes"].push_back(axis);
    c.args["mode"] = one_of({"nearest", "linear", "cubic"});
    c.args["coordinate_transformation_mode"] = one_of({"half_pixel", "asymmetric"});
    return c;
  }

  bench::Case interpolate() {
    bench::Case c = any("interpolate");
    c.args["size"] = resized(c.shape, one_in(2));
    const std::string mode = one_of({"nearest", "area", "linear", "linear", "cubic", "lanczos"});
    c.args["mode"] = mode;
    if (mode == "lanczos" || (mode != "nearest" && mode != "area" && one_in(3)))
      c.args["antialias"] = true;
    if (mode != "area" && one_in(12)) {
      for (int axis = 2; axis < c.shape.size(); ++axis)
        c.args["window"].push_back({c.shape[axis] / 4, c.shape[axis]});
    }
    if (one_in(10)) {
      c.dtype = DType::U8;
      c.direction = bench::Direction::Forward;
    }
    return c;
  }

  bench::Case sampling() {
    bench::Case c;
    c.op = one_in(3) ? "warp_affine" : "grid_sample";
    c.shape = {length(4), length(7)};
    const int axes = one_in(3) ? 3 : 2;
    for (int axis = 0; axis < axes; ++axis) {
      c.shape.push_back(length(16 / axes));
      c.args["size"].push_back(length(16 / axes));
    }
    c.args["mode"] = one_of({"bilinear", "bilinear", "nearest", "bicubic", "labels"});
    return c;
  }

  DrawnCall pictures() {
    const int64_t channels = between(1, 4), count = length(3);
    const bool is_opencv = one_in(3), has_alpha = !is_opencv && channels % 2 == 0 && one_in(2);
    const PreparePicturesOptions options{
        is_opencv ? InterpolationMode::Bilinear : InterpolationMode::Bicubic,
        is_opencv ? ResizeLike::OpenCV : ResizeLike::Pillow};
    std::vector<Picture> list;
    for (int64_t n = 0; n < count; ++n) {
      const Dims shape = {length(10), length(10), channels};
      list.push_back({{nullptr, DType::U8, shape, device_}, {}, false, has_alpha});
    }
    const Dims shape = {count, channels, length(9), length(9)};
    const TensorView batch(nullptr, one_of({DType::U8, DType::BF16, DType::F32}), shape, device_);
    return {concat("prepare_pictures ", batch.dtype(), " ", shape, is_opencv ? " opencv" : "",
                   has_alpha ? " alpha" : ""),
            [=](const Context& context) { prepare_pictures(list, batch, options, context); }};
  }

  std::mt19937 random_;
  Device device_;
};

// For an H100, or for eight cores without VNNI.
std::string choices_of(const DrawnCall& call, Target target) {
  std::string plans, variants;
  detail::Overrides overrides;
  overrides.best_cpu_target = target;
  overrides.compute_capability = 90;
  overrides.ignores_vnni = true;
  overrides.on_verdict = [&](const detail::Verdict& verdict) {
    if (verdict.is_taken) plans += concat(" ", verdict.plan);
  };
  overrides.on_launch = [&](const detail::Launch& launch) {
    const detail::Variant& variant = launch.variant;
    const std::string name = concat(" ", variant.symbol + std::strlen("halokern_"),
                                    variant.tuned ? "/" : "", variant.tuned ? variant.shapes : "");
    if (variants.find(name) == std::string::npos) variants += name;
  };
  const detail::ScopedOverrides scope(overrides);
  DryRun dry_run;
  try {
    call.run({.threads = 8, .dry_run = &dry_run});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::LimitExceeded) throw;
    return "past a limit";
  }
  return concat(dry_run.scratch_bytes, plans, variants);
}

using RecordedChoices = testing::TestWithParam<Target>;

TEST_P(RecordedChoices, AreUnchanged) {
  if (!HALOKERN_IS_DEFAULT_BUILD) GTEST_SKIP() << "this build has other kernels or tables";
  const std::string path =
      concat(HALOKERN_TESTS "/planning/recorded_choices/", backend_name({GetParam(), 0}), ".txt");
  const Device device = GetParam() == Target::cuda ? Device::cuda(0) : Device::cpu();
  std::vector<std::string> lines;
  for (int seed = 0; seed < kCalls; ++seed) {
    const DrawnCall call = Draw(seed, device).call(seed >= kFirstSampling);
    lines.push_back(concat(call.description, " -> ", choices_of(call, GetParam())));
  }
  if (std::getenv("HALOKERN_RECORD") != nullptr) {
    std::ofstream records(path);
    for (const std::string& line : lines) records << line << "\n";
  }

  std::ifstream records(path);
  ASSERT_TRUE(records) << "there is no " << path;
  int changes = 0;
  for (const std::string& line : lines) {
    std::string recorded;
    std::getline(records, recorded);
    if (line != recorded && ++changes <= 10)
      ADD_FAILURE() << "was " << recorded << "\nnow " << line;
  }
  EXPECT_EQ(changes, 0);
}

HALOKERN_ON_EVERY_BACKEND(RecordedChoices);

}  // namespace
}  // namespace halokern::test
