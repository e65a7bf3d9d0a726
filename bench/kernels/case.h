// What to time. Cases come from a JSON list, or from the lines that HALOKERN_TRACE=1 prints.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "compiler/json_file.h"
#include "halokern/tensor.h"

namespace halokern::bench {

enum class Direction { Forward, Backward, TargetBackward };

struct Case {
  std::string name;
  std::string op;  // the forward's name
  Dims shape;      // of the forward's input
  bool channels_last = false;
  Json args = Json::object();
  // What a case leaves open is taken from the flags.
  std::optional<DType> dtype;
  std::optional<DeviceType> device;
  std::optional<Direction> direction;

  std::string label() const;
  Json to_json() const;
};

// All of these throw std::runtime_error, naming the file and the entry where there is one.
Case parse_case(const Json& json);
std::vector<Case> parse_cases(const std::string& text, const std::string& origin);
std::vector<Case> read_cases(const std::filesystem::path& path);
DType parse_dtype(const std::string& name);

const char* name_of(Direction direction);
const char* name_of(DeviceType device);

}  // namespace halokern::bench
