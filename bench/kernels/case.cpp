#include "bench/kernels/case.h"

#include <cstdio>
#include <regex>
#include <set>
#include <sstream>

#include "bench/kernels/operators.h"
#include "runtime/core/text.h"

namespace halokern::bench {
namespace {

using detail::concat;

constexpr std::string_view kTracePrefix = "halokern: {";

template <class Enum>
Enum parse_name(const char* what, const std::string& name, std::initializer_list<Enum> values) {
  std::string known;
  for (const Enum value : values) {
    if (name == name_of(value)) return value;
    known += concat(" ", name_of(value));
  }
  throw std::runtime_error(concat("unknown ", what, " '", name, "'; use one of", known));
}

// A trace names the function that was called, such as leaky_relu_backward_from_result.
void split_function_name(Case& c) {
  auto strip = [&](std::string_view suffix) {
    if (!c.op.ends_with(suffix)) return false;
    c.op.resize(c.op.size() - suffix.size());
    return true;
  };
  for (const char* form : {"_from_result", "_from_mask", "_with_mask"}) strip(form);
  if (strip("_target_backward")) c.direction = Direction::TargetBackward;
  if (strip("_backward")) c.direction = Direction::Backward;
  strip("_like");
}

Dims parse_shape(const Json& json) {
  const bool valid = json.is_array() && std::ranges::all_of(json, [](const Json& size) {
                       return size.is_number_integer() && size.get<int64_t>() >= 1;
                     });
  if (!valid)
    throw std::runtime_error("'shape' must be a list of positive whole numbers, got " +
                             json.dump());
  return json.get<std::vector<int64_t>>();
}

template <class Parse>
auto within(const std::string& origin, Parse parse) try {
  return parse();
} catch (const std::exception& error) {
  throw std::runtime_error(origin + ": " + error.what());
}

std::string without_colours(const std::string& text) {
  static const std::regex escape("\x1b\\[[0-9;?]{0,40}[A-Za-z]");
  return text.find('\x1b') == std::string::npos ? text : std::regex_replace(text, escape, "");
}

// A log holds the program's other output too, and each call many times. A line is cut off when the
// program is killed, or when another process writes into it.
std::vector<Case> parse_trace(const std::string& text, const std::string& origin) {
  std::vector<Case> cases;
  std::set<std::string> seen;
  std::string first_damaged;
  std::istringstream lines(text);
  int number = 0, damaged = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = concat(origin, ", line ", ++number);
    std::istringstream redrawn(line);  // as by a progress bar
    for (std::string part; std::getline(redrawn, part, '\r');) {
      const size_t start = part.rfind(kTracePrefix);
      if (start == std::string::npos) continue;
      part.erase(0, start + kTracePrefix.size() - 1);
      if (!Json::accept(part)) {
        if (damaged++ == 0) first_damaged = place;
        continue;
      }
      const Json json = parse_json(part, place);
      Case c = within(place, [&] { return parse_case(json); });
      c.direction = c.direction.value_or(Direction::Forward);
      if (seen.insert(c.to_json().dump()).second) cases.push_back(std::move(c));
    }
  }
  if (cases.empty()) throw std::runtime_error(first_damaged + ": no line of the trace is whole");
  if (damaged > 0) {
    std::fprintf(stderr, "warning: %s is cut off; lines left out: %d\n", first_damaged.c_str(),
                 damaged);
  }
  return cases;
}

}  // namespace

const char* name_of(Direction direction) {
  return std::array{"forward", "backward", "target_backward"}.at(static_cast<size_t>(direction));
}

const char* name_of(DeviceType device) { return device == DeviceType::Cpu ? "cpu" : "cuda"; }

DType parse_dtype(const std::string& name) {
  using enum DType;
  static const std::map<std::string, DType> short_names = {
      {"f16", F16}, {"bf16", BF16}, {"f32", F32}, {"f64", F64}, {"u8", U8}};
  const auto found = short_names.find(name);
  return found != short_names.end()
             ? found->second
             : parse_name("type", name, {F16, BF16, F32, F64, U8, I8, I16, I32, I64, Bool});
}

std::string Case::label() const {
  return concat(name, " ", name_of(dtype.value()), " ", name_of(direction.value()));
}

Json Case::to_json() const {
  Json json = {{"name", name},
               {"op", op},
               {"shape", std::vector(shape.begin(), shape.end())},
               {"args", args}};
  if (channels_last) json["channels_last"] = true;
  if (dtype) json["dtype"] = name_of(*dtype);
  if (device) json["device"] = name_of(*device);
  if (direction) json["direction"] = name_of(*direction);
  return json;
}

Case parse_case(const Json& json) {
  require_known_keys(json, {"name", "op", "shape", "channels_last", "args", "dtype", "device",
                            "direction", "kernels", "plan", "declined"});
  if (!json.contains("op") || !json.contains("shape"))
    throw std::runtime_error("a case needs 'op' and 'shape'");
  Case c;
  c.op = field<std::string>(json, "op", "");
  split_function_name(c);
  c.shape = parse_shape(json["shape"]);
  c.channels_last = field(json, "channels_last", false);
  c.args = json.value("args", Json::object());
  if (json.contains("dtype")) c.dtype = parse_dtype(field<std::string>(json, "dtype", ""));
  if (json.contains("device")) {
    c.device = parse_name("device", field<std::string>(json, "device", ""),
                          {DeviceType::Cpu, DeviceType::Cuda});
  }
  if (json.contains("direction")) {
    c.direction = parse_name("direction", field<std::string>(json, "direction", ""),
                             {Direction::Forward, Direction::Backward, Direction::TargetBackward});
  }
  const bool has_one_mode = c.args.contains("mode") && c.args["mode"].is_string();
  const std::string mode = has_one_mode ? c.args["mode"].get<std::string>() : c.op;
  c.name = field(json, "name", concat(mode, " ", c.shape));
  check_arguments(c);
  return c;
}

std::vector<Case> parse_cases(const std::string& text, const std::string& origin) {
  if (const std::string log = without_colours(text); log.find(kTracePrefix) != std::string::npos)
    return parse_trace(log, origin);
  const std::string neither =
      origin + " has no line from HALOKERN_TRACE=1, and is no JSON list of cases";
  const bool is_json = Json::accept(text, /*ignore_comments=*/true);
  const Json list = parse_json(text, is_json ? origin : neither);
  if (!list.is_array()) throw std::runtime_error(neither);
  std::vector<Case> cases;
  for (const Json& entry : list) {
    cases.push_back(
        within(concat(origin, ", entry ", cases.size() + 1), [&] { return parse_case(entry); }));
  }
  return cases;
}

std::vector<Case> read_cases(const std::filesystem::path& path) {
  return parse_cases(read_text_file(path), path.string());
}

}  // namespace halokern::bench
