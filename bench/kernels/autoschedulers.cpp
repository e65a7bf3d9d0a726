// Compares our CPU schedules with Halide's autoschedulers, on one map and one resampling. They get
// the plainest form of each algorithm, with constant tap counts and ready-made tables.
#include <Halide.h>

#include <cstdio>
#include <thread>

#include "bench/kernels/workload.h"

namespace halokern::bench {
namespace {

using Halide::Func;
using Halide::ImageParam;
using Halide::Var;

struct Algorithm {
  ImageParam input{Halide::Float(32), 3, "input"};
  Func output{"output"};
};

Algorithm leaky_relu(const Dims& /*input*/, const Dims& /*output*/) {
  Algorithm a;
  const Var x, y, plane;
  a.output(x, y, plane) =
      select(a.input(x, y, plane) > 0, a.input(x, y, plane), 0.1F * a.input(x, y, plane));
  return a;
}

// For square images.
Algorithm bilinear(const Dims& input, const Dims& output) {
  const auto inputs = static_cast<int>(input[3]), outputs = static_cast<int>(output[3]);
  Halide::Buffer<int> first(outputs);
  Halide::Buffer<float> fraction(outputs);
  for (int o = 0; o < outputs; ++o) {
    const double source = std::clamp((o + 0.5) * inputs / outputs - 0.5, 0.0, inputs - 1.0);
    first(o) = std::min(static_cast<int>(source), inputs - 2);
    fraction(o) = static_cast<float>(source - first(o));
  }

  Algorithm a;
  const Var x, y, plane;
  // The clamp tells bounds inference which few sources a tile can read.
  auto source = [&](const Var& o) {
    return clamp(first(o), max(o * inputs / outputs - 1, 0), min(o * inputs / outputs, inputs - 2));
  };
  Func wide("wide");
  wide(x, y, plane) = (1 - fraction(x)) * a.input(source(x), y, plane) +
                      fraction(x) * a.input(source(x) + 1, y, plane);
  a.output(x, y, plane) =
      (1 - fraction(y)) * wide(x, source(y), plane) + fraction(y) * wide(x, source(y) + 1, plane);
  return a;
}

std::vector<int> extents_of(const Dims& shape) {
  return {static_cast<int>(shape[3]), static_cast<int>(shape[2]),
          static_cast<int>(shape[0] * shape[1])};
}

Halide::Region region_of(const Dims& shape) {
  Halide::Region region;
  for (const int extent : extents_of(shape)) region.emplace_back(0, extent);
  return region;
}

void report(const char* schedule, const Recipe& recipe) {
  Workload workload(recipe, DeviceType::Cpu, 0);
  if (const auto problem = workload.check())
    throw std::runtime_error(schedule + (" is wrong: " + *problem));
  std::printf("  %-14s %8.2f ms\n", schedule, 1e3 * workload.time(1).seconds);
}

void compare(const char* case_json, Algorithm (*define)(const Dims&, const Dims&)) {
  Case c = parse_case(Json::parse(case_json));
  c.dtype = DType::F32;
  c.direction = Direction::Forward;
  Recipe recipe = recipe_for(c);
  const Dims input = recipe.operands[0].shape, output = recipe.operands[1].shape;
  std::printf("%s\n", case_json);
  report("halokern", recipe);

  for (const char* scheduler : {"Mullapudi2016", "Li2018", "Adams2019"}) {
    Algorithm a = define(input, output);
    a.input.set_estimates(region_of(input));
    Halide::Pipeline pipeline(a.output.set_estimates(region_of(output)));
    const Halide::Target target = Halide::get_host_target();
    pipeline.apply_autoscheduler(
        target,
        {scheduler, {{"parallelism", std::to_string(std::thread::hardware_concurrency())}}});
    const Halide::Callable callable = pipeline.compile_to_callable({a.input}, target);
    recipe.call = [&](std::span<const TensorView> views, const Context& context) {
      auto buffer = [&](int i) {
        return Halide::Buffer<float>(static_cast<float*>(views[i].data()),
                                     extents_of(views[i].shape()));
      };
      if (context.dry_run == nullptr) callable(buffer(0), buffer(1));
    };
    report(scheduler, recipe);
  }
}

}  // namespace
}  // namespace halokern::bench

int main() try {
  using namespace halokern::bench;
  for (const char* plugin : {HALOKERN_AUTOSCHEDULERS}) Halide::load_plugin(plugin);
  compare(R"({"op": "leaky_relu", "shape": [64, 64, 128, 128], "args": {"negative_slope": 0.1}})",
          leaky_relu);
  compare(
      R"({"op": "interpolate", "shape": [8, 128, 128, 128], "args": {"size": 256, "mode": "bilinear"}})",
      bilinear);
  return 0;
} catch (const Halide::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
