#include "generators/compiler/variants.h"

#include <nlohmann/json.hpp>

#include "schedules/tuning_table.h"

namespace halokern::gen {
namespace {

bool lists(const Json& list, const std::string& name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

const Json* builds_of(const Json& manifest, const std::string& kernel) {
  for (const Json& family : manifest.at("families")) {
    if (family.contains(kernel))
      return &manifest.at("builds").at(family[kernel].get<std::string>());
  }
  return nullptr;
}

std::vector<std::string> options_of(const Json& manifest, const std::string& kernel) {
  const std::string name =
      kernel.substr(0, std::min(kernel.find("_backward"), kernel.find("_with_mask")));
  return manifest.at("activations").value(name, std::vector<std::string>());
}

std::string target_of(const TuningEntry& entry) {
  return entry.compute_capability() > 0 ? "cuda" : entry.target;
}

void check_in_manifest(const Json& manifest, const TuningEntry& entry) {
  const Json* builds = builds_of(manifest, entry.kernel);
  if (builds == nullptr) throw std::runtime_error(entry.origin + ": there is no such kernel");
  if (!lists(manifest.at("shape_classes"), entry.shapes)) {
    throw std::runtime_error(entry.origin + ": unknown class of shapes '" + entry.shapes +
                             "'; the classes are " + manifest.at("shape_classes").dump());
  }
  for (const Json& build : *builds) {
    if (lists(build.at("forms"), entry.form) && lists(build.at("types"), entry.types) &&
        lists(build.at("targets"), target_of(entry))) {
      return;
    }
  }
  throw std::runtime_error(entry.origin + ": the kernel has no form '" + entry.form + "' in " +
                           entry.types + " for " + entry.target);
}

TuningTable read_tables(const Json& configuration, const Json& manifest) {
  TuningTable merged;
  for (const Json& path : configuration.at("tables")) {
    merge_into(merged, read_tuning_table(path.get<std::string>()));
  }
  for (TuningEntry& entry : merged) {
    check_in_manifest(manifest, entry);
    for (const Json& retired : manifest.at("retired_knobs")) {
      if (entry.knobs.erase(retired.get<std::string>()) == 0) continue;
      std::cerr << "warning: " << entry.origin << ": knob " << retired
                << " is retired; the default is used\n";
    }
  }
  return merged;
}

Variant define(Variant variant, const KnobValues& settings) {
  variant.knobs = Knobs(settings);
  variant.kernel = generators().at(variant.spec.kernel)(variant.spec, variant.knobs);
  variant.knobs.check_all_used();

  const Spec& spec = variant.spec;
  variant.symbol = "halokern_" + spec.kernel + "_" + spec.form + "_" +
                   Halide::Internal::replace_all(variant.types, "/", "_") + "_" + variant.target;
  return variant;
}

// A tuned variant needs code of its own only where it differs in a compiled knob.
Variant define_tuned(const Variant& plain, const TuningEntry& entry) try {
  Variant tuned = define(plain, entry.knobs);
  tuned.compute_capability = entry.compute_capability();
  tuned.tuned = true;
  tuned.shapes = entry.shapes;
  for (const auto& [name, knob] : tuned.knobs.declared()) {
    if (knob.shapes_code && knob.value != plain.knobs.declared().at(name).value) {
      tuned.symbol += "_" + name + std::to_string(knob.value);
    }
  }
  return tuned;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(entry.origin + ": " + error.what());
}

// The untuned variant of each cell that the configuration keeps.
std::vector<Variant> cells_of(const Json& configuration, const Json& build,
                              const std::string& kernel) {
  std::vector<Variant> cells;
  for (const std::string target : build.at("targets")) {
    for (const std::string types : build.at("types")) {
      const std::vector<std::string> names = Halide::Internal::split_string(types, "/");
      const bool dropped = lists(configuration.at("without_types"), names.front()) &&
                           !build.value("serves_all_types", false);
      if (dropped || !lists(configuration.at("targets"), target)) continue;
      for (const std::string form : build.at("forms")) {
        Variant& cell = cells.emplace_back();
        cell.spec = {kernel, form, {}, halide_target(configuration, target)};
        for (const std::string& name : names) cell.spec.types.push_back(Element::named(name));
        cell.target = target;
        cell.types = types;
      }
    }
  }
  return cells;
}

}  // namespace

std::vector<Variant> variants_of(const Json& configuration, const std::string& kernel,
                                 const std::string& target) {
  const Json manifest = read_json_file(configuration.at("manifest").get<std::string>());
  const TuningTable table = read_tables(configuration, manifest);
  const Json* builds = builds_of(manifest, kernel);
  if (builds == nullptr) throw std::runtime_error("the manifest has no kernel '" + kernel + "'");

  std::vector<Variant> variants;
  for (const Json& build : *builds) {
    for (Variant& cell : cells_of(configuration, build, kernel)) {
      cell.spec.options = options_of(manifest, kernel);
      if (!target.empty() && cell.target != target) continue;
      const Variant plain = define(cell, {});
      for (const TuningEntry& entry : table) {
        if (entry.kernel == kernel && entry.form == cell.spec.form && entry.types == cell.types &&
            target_of(entry) == cell.target) {
          variants.push_back(define_tuned(plain, entry));
        }
      }
      if (!configuration.value("tuned_only", false)) variants.push_back(plain);
    }
  }
  return variants;
}

Halide::Target halide_target(const Json& configuration, const std::string& target) {
  static const std::map<std::string, std::string> features = {
      {"baseline", ""},
      {"avx2", "-sse41-avx-avx2-fma-f16c"},
      {"avx512", "-sse41-avx-avx2-fma-f16c-avx512-avx512_skylake"},
      // The oldest supported card. The driver compiles this PTX for newer ones.
      {"cuda", "-cuda-cuda_capability_75"},
  };
  // Strict: arithmetic is exactly as written, and NaN and infinity are values like any other.
  return Halide::Target(configuration.at("platform").get<std::string>() + features.at(target) +
                        "-strict_float-no_runtime-no_asserts-no_bounds_query-user_context");
}

}  // namespace halokern::gen
