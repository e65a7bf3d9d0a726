#include "compiler/manifest.h"

#include <iostream>

namespace halokern::gen {
namespace {

// A pattern of "renamed" or "retired" has some of these keys, and may have "knob" and "value".
constexpr std::array<std::pair<const char*, std::string TuningEntry::*>, 6> kNames = {{
    {"kernel", &TuningEntry::kernel},
    {"form", &TuningEntry::form},
    {"types", &TuningEntry::types},
    {"target", &TuningEntry::target},
    {"shapes", &TuningEntry::shapes},
    {"plan", &TuningEntry::plan},
}};

bool matches(const Json& pattern, const TuningEntry& entry) {
  for (const auto& [key, name] : kNames) {
    if (pattern.contains(key) && pattern[key] != entry.*name) return false;
  }
  if (!pattern.contains("knob")) return true;
  const auto knob = entry.knobs.find(pattern["knob"]);
  return knob != entry.knobs.end() && pattern.value("value", knob->second) == knob->second;
}

void rename(TuningEntry& entry, const Json& from, const Json& to) {
  for (const auto& [key, name] : kNames) entry.*name = to.value(key, entry.*name);
  if (!from.contains("knob")) return;
  const int value = entry.knobs.extract(from["knob"].get<std::string>()).mapped();
  entry.knobs[to.value("knob", from["knob"])] = to.value("value", value);
}

void warn(const TuningEntry& entry, const std::string& message) {
  std::cerr << "warning: " << entry.origin << ": " << message << "\n";
}

}  // namespace

Manifest::Manifest(const std::filesystem::path& configuration)
    : configuration_(read_json_file(configuration)),
      manifest_(read_json_file(configuration_.at("manifest").get<std::string>())) {}

const Json& Manifest::described(const std::string& kernel) const {
  const Json& kernels = configuration_.at("kernels");
  if (!kernels.contains(kernel)) throw std::runtime_error("there is no such kernel");
  return kernels[kernel];
}

const Json& Manifest::build_of(const std::string& kernel) const {
  return manifest_.at("builds").at(described(kernel).at("build").get<std::string>());
}

// In the manifest's order, so that a name may change more than once.
TuningTable Manifest::renamed(const TuningTable& table) const {
  TuningTable result;
  for (TuningEntry entry : table) {
    for (const Json& change : manifest_.at("renamed")) {
      if (matches(change.at("from"), entry)) rename(entry, change["from"], change.at("to"));
    }
    merge_into(result, {entry});
  }
  return result;
}

// Drops what is retired, and returns whether that is the whole entry.
bool Manifest::retire(TuningEntry& entry) const {
  for (const Json& pattern : manifest_.at("retired")) {
    if (!matches(pattern, entry)) continue;
    if (pattern.contains("build") && described(entry.kernel)["build"] != pattern["build"]) continue;
    const bool is_whole = !pattern.contains("knob") && !pattern.contains("plan");
    warn(entry, pattern.dump() + " is retired; " +
                    (is_whole ? "the entry is skipped" : "the default is used"));
    if (is_whole) return true;
    if (pattern.contains("knob")) entry.knobs.erase(pattern["knob"].get<std::string>());
    if (pattern.contains("plan")) entry.plan.clear();
  }
  return false;
}

bool Manifest::has_shapes(const TuningEntry& entry) const {
  const Json& classes = manifest_.at("shape_classes");
  Json own = classes.value(build_of(entry.kernel).value("shapes", ""), Json::array());
  own.push_back("any");
  if (lists(own, entry.shapes)) return true;

  const std::string choices = "; this kernel's classes are " + own.dump();
  if (std::none_of(classes.begin(), classes.end(),
                   [&](const Json& names) { return lists(names, entry.shapes); }))
    throw std::runtime_error("unknown class of shapes '" + entry.shapes + "'" + choices);
  warn(entry, "no call has the shapes '" + entry.shapes + "', so the entry is skipped" + choices);
  return false;
}

TuningTable Manifest::usable(const TuningTable& table) const {
  TuningTable result;
  for (TuningEntry& entry : renamed(table)) {
    try {
      if (retire(entry) || !has_shapes(entry)) continue;
      if (!entry.plan.empty()) {
        const Json plans = plans_of(described(entry.kernel).at("family"));
        if (!lists(plans, entry.plan))
          throw std::runtime_error("unknown plan '" + entry.plan + "'; it may be " + plans.dump());
      }
      result.push_back(entry);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(entry.origin + ": " + error.what());
    }
  }
  return result;
}

TuningTable Manifest::tables() const {
  TuningTable merged;
  for (const Json& path : configuration_.at("tables"))
    merge_into(merged, usable(read_tuning_table(path.get<std::string>())));
  return merged;
}

Json Manifest::request(const std::string& kernel, const TuningTable& table) const {
  Json request = {{"kernel", kernel}, {"entries", Json::array()}};
  request.update(described(kernel));
  request.update(build_of(kernel));
  for (const char* key : {"platform", "targets", "without_types", "architectures"})
    request[key] = configuration_.at(key);
  for (const TuningEntry& entry : table) {
    if (entry.kernel == kernel)
      request["entries"].push_back({{"origin", entry.origin}, {"entry", entry.to_json()}});
  }
  return request;
}

Json Manifest::plans_of(const std::string& family) const {
  return families().at(family).at("resamples") ? manifest_.at("plans") : Json::array();
}

Json Manifest::family_request(const std::string& family) const {
  Json result = {
      {"family", family}, {"base", families().at(family).at("base")}, {"plans", plans_of(family)}};
  for (const auto& [name, kernel] : configuration_.at("kernels").items()) {
    if (kernel.at("family") == family) result["kernels"].push_back(request(name, {}));
  }
  return result;
}

}  // namespace halokern::gen
