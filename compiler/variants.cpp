#include "compiler/variants.h"

#include "compiler/forms.h"
#include "compiler/manifest.h"

namespace halokern::gen {
namespace {

using Halide::Internal::split_string;

void append_cells(std::vector<Cell>& cells, const Json& request, const Json& row) {
  for (const std::string target : row.at("targets")) {
    for (const std::string types : row.at("types")) {
      Spec spec{request.at("kernel"), {}, {}, halide_target(request, target)};
      for (const std::string& name : split_string(types, "/"))
        spec.types.push_back(Element::named(name));
      for (const Json& pattern : row.at("forms")) {
        for (const Form& form : forms_of(pattern, this_family())) {
          spec.form = form;
          cells.push_back(
              {spec, types, target, {}, target == "cuda" && !request.at("architectures").empty()});
        }
      }
    }
  }
}

bool is_for(const TuningEntry& entry, const Cell& cell) {
  return entry.types == cell.types && entry.built_target() == cell.target &&
         entry.form == name_of(cell.spec.form);
}

TuningTable entries_of(const Json& request) {
  const std::vector<Cell> cells = manifest_cells(request);
  TuningTable table;
  for (const Json& item : request.at("entries")) {
    TuningEntry& entry = table.emplace_back(TuningEntry::from_json(item.at("entry")));
    entry.origin = item.at("origin");
    if (std::none_of(cells.begin(), cells.end(), [&](const Cell& c) { return is_for(entry, c); })) {
      throw std::runtime_error(entry.origin + ": the kernel has no form '" + entry.form + "' in " +
                               entry.types + " for " + entry.target);
    }
  }
  return table;
}

Variant define_with(const Cell& cell, const KnobValues& settings) {
  const Spec& spec = cell.spec;
  Knobs knobs(settings);
  const Kernel kernel = this_family().kernels.at(spec.kernel)(spec, knobs);
  knobs.check_all_used();
  return {cell, knobs, kernel,
          "halokern_" + spec.kernel + "_" + name_of(spec.form) + "_" +
              Halide::Internal::replace_all(cell.types, "/", "_") + "_" + cell.target};
}

}  // namespace

const Family& this_family() {
  static const Family description = family();
  return description;
}

std::vector<Cell> manifest_cells(const Json& request) {
  std::vector<Cell> cells;
  for (const Json& row : request.at("cells")) append_cells(cells, request, row);
  return cells;
}

std::vector<Cell> cells_of(const Json& request, const std::string& target) {
  const TuningTable table = entries_of(request);
  std::vector<Cell> wanted;
  for (const Json& row : request.at("cells")) {
    std::vector<Cell> cells;
    append_cells(cells, request, row);
    for (const Cell& cell : cells) {
      const bool is_dropped = lists(request.at("without_types"), cell.spec.type(0).name) &&
                              !row.value("serves_all_types", false);
      if (is_dropped || !lists(request.at("targets"), cell.target)) continue;
      if (!target.empty() && cell.target != target) continue;
      for (const TuningEntry& entry : table) {
        if (is_for(entry, cell)) wanted.emplace_back(cell).entry = entry;
      }
      if (!request.value("tuned_only", false)) wanted.push_back(cell);
    }
  }
  return wanted;
}

// A tuned variant needs code of its own only where it differs in a compiled knob.
Variant define(const Cell& cell) {
  if (!cell.entry) return define_with(cell, {});
  try {
    Variant tuned = define_with(cell, cell.entry->knobs);
    const Knobs defaults = define_with(cell, {}).knobs;
    for (const auto& [name, knob] : tuned.knobs.declared()) {
      if (knob.shapes_code && knob.value != defaults.declared().at(name).value)
        tuned.symbol += "_" + name + std::to_string(knob.value);
    }
    return tuned;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(cell.entry->origin + ": " + error.what());
  }
}

std::vector<Variant> define(const std::vector<Cell>& cells) {
  std::vector<Variant> variants;
  variants.reserve(cells.size());
  for (const Cell& cell : cells) variants.push_back(define(cell));
  return variants;
}

Halide::Target halide_target(const Json& request, const std::string& target) {
  static const std::map<std::string, std::string> features = {
      {"baseline", ""},
      {"avx2", "-sse41-avx-avx2-fma-f16c"},
      {"avx512", "-sse41-avx-avx2-fma-f16c-avx512-avx512_skylake"},
      // The oldest supported card. The driver compiles this PTX for newer ones.
      {"cuda", "-cuda-cuda_capability_75"},
  };
  // Strict: arithmetic is exactly as written, and NaN and infinity are values like any other.
  return Halide::Target(request.at("platform").get<std::string>() + features.at(target) +
                        "-strict_float-no_runtime-no_asserts-no_bounds_query-user_context");
}

}  // namespace halokern::gen
