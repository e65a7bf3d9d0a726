#include "bench/kernels/selection.h"

#include <CLI/CLI.hpp>
#include <regex>

#include "tests/support/memory.h"

namespace halokern::bench {

void Selection::add_flags(CLI::App& app) {
  CLI::Option* file = app.add_option(
      "--cases", file_, "A JSON list of cases, or a log of HALOKERN_TRACE=1 (default: the grid)");
  CLI::Option* op =
      app.add_option("--op", op_, "Only this operator, such as leaky_relu or interpolate");
  app.add_option("--match", match_, "Only the cases whose name matches this regular expression");
  CLI::Option* shape =
      app.add_option("--shape", shape_, "One case of this shape, such as 8,64,32,32");
  shape->delimiter(',')->needs(op)->excludes(file);
  app.add_option("--args", args_,
                 R"(Its arguments, such as '{"size": [64, 64], "mode": "bilinear"}')")
      ->needs(shape);
  app.add_flag("--channels-last", channels_last_, "Its layout")->needs(shape);
  app.add_option("--dtype", dtypes_,
                 "Such as float32,bfloat16 (default: float32, and float16 on CUDA)")
      ->delimiter(',');
  app.add_option("--device", device_, "Default: cuda if there is a GPU")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--direction", direction_, "Default: both")
      ->check(CLI::IsMember({"forward", "backward"}));
  app.add_option("--threads", threads, "CPU threads (default: every allowed core)")
      ->check(CLI::NonNegativeNumber);
}

std::vector<Case> Selection::listed_cases() const {
  if (!shape_.empty()) {
    return {parse_case({{"op", op_},
                        {"shape", shape_},
                        {"channels_last", channels_last_},
                        {"args", parse_json(args_, "--args")}})};
  }
  static constexpr const char* kGrid =
#include "grid.inc"
      ;
  std::vector<Case> cases = file_.empty() ? parse_cases(kGrid, "the grid") : read_cases(file_);
  const std::regex pattern(match_);
  std::erase_if(cases, [&](const Case& c) {
    return (!op_.empty() && c.op != op_) || !std::regex_search(c.name, pattern);
  });
  return cases;
}

// A flag overrides a case's type and device, and filters on its direction.
std::vector<Case> Selection::cases() const {
  std::vector<Case> cases;
  for (Case c : listed_cases()) {
    const DeviceType usual =
        c.device.value_or(support::have_gpu() ? DeviceType::Cuda : DeviceType::Cpu);
    c.device = device_.empty() ? usual : device_ == "cuda" ? DeviceType::Cuda : DeviceType::Cpu;

    std::vector<DType> types;
    types.reserve(dtypes_.size());
    for (const std::string& name : dtypes_) types.push_back(parse_dtype(name));
    if (types.empty()) types = {c.dtype.value_or(DType::F32)};
    if (dtypes_.empty() && !c.dtype && c.device == DeviceType::Cuda) types.push_back(DType::F16);

    const std::vector directions = c.direction
                                       ? std::vector{*c.direction}
                                       : std::vector{Direction::Forward, Direction::Backward};
    for (const DType type : types) {
      for (const Direction direction : directions) {
        const bool forward = direction == Direction::Forward;
        const bool has_gradient = type <= DType::F64 && c.op != "interpolate_argmax" &&
                                  c.op != "interpolate_threshold" && !c.op.starts_with("prepare_");
        if ((!direction_.empty() && forward != (direction_ == "forward")) ||
            (!forward && !has_gradient))
          continue;
        Case& chosen = cases.emplace_back(c);
        chosen.dtype = type;
        chosen.direction = direction;
      }
    }
  }
  if (cases.empty()) throw std::runtime_error("no case matches these flags");
  return cases;
}

}  // namespace halokern::bench
