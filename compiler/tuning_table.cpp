#include "compiler/tuning_table.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>
#include <stdexcept>
#include <tuple>

#include "compiler/json_file.h"

namespace halokern::gen {
namespace {

constexpr int kFormatVersion = 1;

auto slot_of(const TuningEntry& e) {
  return std::tie(e.target, e.kernel, e.form, e.types, e.shapes);
}

std::string text_field(const Json& entry, const char* name, const char* fallback = nullptr) {
  if (!entry.contains(name) && fallback != nullptr) return fallback;
  if (!entry.contains(name) || !entry[name].is_string()) {
    throw std::runtime_error(std::string("'") + name + "' must be given, as a string");
  }
  return entry[name].get<std::string>();
}

}  // namespace

TuningEntry TuningEntry::from_json(const Json& json) {
  require_known_keys(
      json, {"kernel", "form", "types", "target", "shapes", "knobs", "plan", "hardware", "halide"});
  TuningEntry entry;
  entry.kernel = text_field(json, "kernel");
  entry.form = text_field(json, "form");
  entry.types = text_field(json, "types");
  entry.target = text_field(json, "target");
  entry.shapes = text_field(json, "shapes", "any");
  entry.plan = text_field(json, "plan", "");
  entry.hardware = text_field(json, "hardware", "");
  entry.halide = text_field(json, "halide", "");

  static const std::regex targets("baseline|avx2|avx512|sm_[1-9][0-9]{1,2}");
  if (!std::regex_match(entry.target, targets)) {
    throw std::runtime_error("unknown target '" + entry.target +
                             "'; use baseline, avx2, avx512, or a name such as sm_90");
  }
  if (!json.contains("knobs") || !json["knobs"].is_object()) {
    throw std::runtime_error("'knobs' must be given, as an object");
  }
  for (const auto& [name, value] : json["knobs"].items()) {
    if (!value.is_number_integer() || value < 0 || value > std::numeric_limits<int>::max()) {
      throw std::runtime_error("knob '" + name + "' is " + value.dump() +
                               ", but must be a small whole number");
    }
    entry.knobs[name] = value.get<int>();
  }
  return entry;
}

Json TuningEntry::to_json() const {
  Json json = {{"kernel", kernel}, {"form", form},     {"types", types},
               {"target", target}, {"shapes", shapes}, {"knobs", knobs}};
  if (!plan.empty()) json["plan"] = plan;
  json.update({{"hardware", hardware}, {"halide", halide}});
  return json;
}

bool TuningEntry::same_slot(const TuningEntry& other) const {
  return slot_of(*this) == slot_of(other);
}

int TuningEntry::compute_capability() const {
  return target.rfind("sm_", 0) == 0 ? std::stoi(target.substr(3)) : 0;
}

TuningTable read_tuning_table(const std::filesystem::path& path) {
  const Json json = read_json_file(path);
  const std::string file = path.string();
  if (!json.is_object() || !json.contains("format") || !json["format"].is_number_unsigned() ||
      !json.contains("entries") || !json["entries"].is_array()) {
    throw std::runtime_error(file +
                             ": a tuning table needs a 'format' number and an 'entries' list");
  }
  if (json["format"] != kFormatVersion) {
    throw std::runtime_error(file + ": the table has format " + json["format"].dump() +
                             ", but this release reads format " + std::to_string(kFormatVersion));
  }

  TuningTable table;
  for (const Json& item : json["entries"]) {
    const std::string origin = file + ", entry " + std::to_string(table.size() + 1);
    try {
      TuningEntry entry = TuningEntry::from_json(item);
      entry.origin = origin + " (" + entry.kernel + ")";
      for (const TuningEntry& earlier : table) {
        if (earlier.same_slot(entry)) throw std::runtime_error("it repeats " + earlier.origin);
      }
      table.push_back(std::move(entry));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(origin + ": " + error.what());
    }
  }
  return table;
}

// One entry a line, in a fixed order, so that two tables diff well.
void write_tuning_table(const std::filesystem::path& path, TuningTable table) {
  std::sort(table.begin(), table.end(),
            [](const auto& a, const auto& b) { return slot_of(a) < slot_of(b); });
  std::string text = "{\"format\": " + std::to_string(kFormatVersion) + ", \"entries\": [";
  for (const TuningEntry& entry : table)
    text += (&entry == table.data() ? "\n  " : ",\n  ") + entry.to_json().dump();
  replace_file(path, text + "\n]}\n");
}

void merge_into(TuningTable& table, const TuningTable& newer) {
  for (const TuningEntry& entry : newer) {
    const auto slot = std::find_if(table.begin(), table.end(),
                                   [&](const TuningEntry& old) { return old.same_slot(entry); });
    if (slot == table.end()) {
      table.push_back(entry);
    } else {
      *slot = entry;
    }
  }
}

}  // namespace halokern::gen
