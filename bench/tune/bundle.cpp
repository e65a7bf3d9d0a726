#include "bench/tune/bundle.h"

#include "bench/kernels/operators.h"

namespace halokern::tune {
namespace {

// More cases than these in one slot would cost much memory, and tell little more.
constexpr size_t kMostCasesPerSlot = 6;

Json to_json(const Slot& slot) {
  Json json = {{"kernel", slot.kernel},
               {"form", slot.form},
               {"types", slot.types},
               {"target", slot.target},
               {"shapes", slot.shapes},
               {"compiled_knobs", slot.compiled_knobs},
               {"launch_knobs", slot.launch_knobs},
               {"cases", Json::array()},
               {"candidates", Json::array()}};
  for (const bench::Case& c : slot.cases) json["cases"].push_back(c.to_json());
  for (const Candidate& c : slot.candidates) {
    json["candidates"].push_back(
        {{"knobs", c.knobs}, {"library", c.library}, {"symbol", c.symbol}});
  }
  return json;
}

Slot slot_from(const Json& json) {
  Slot slot{json.at("kernel"),         json.at("form"),         json.at("types"),
            json.at("target"),         json.at("shapes"),       {},
            json.at("compiled_knobs"), json.at("launch_knobs"), {}};
  for (const Json& c : json.at("cases")) slot.cases.push_back(bench::parse_case(c));
  for (const Json& c : json.at("candidates"))
    slot.candidates.push_back({c.at("knobs"), c.at("library"), c.at("symbol")});
  return slot;
}

// The kernels that only prepare or finish another's work are too short to tune.
bool is_worth_tuning(std::string_view kernel) {
  constexpr std::array kBrief = {"sum",
                                 "resample_tables",
                                 "resample_totals",
                                 "logits_gaps",
                                 "logits_partial_sums",
                                 "norm_statistics",
                                 "norm_frozen_statistics",
                                 "norm_slopes",
                                 "norm_running_statistics",
                                 "sampling_affine_sums",
                                 "sampling_largest",
                                 "sampling_finish"};
  return std::ranges::find(kBrief, kernel) == kBrief.end();
}

}  // namespace

Bundle Bundle::read(const std::filesystem::path& folder) {
  const Json json = read_json_file(folder / "plan.json");
  Bundle bundle{std::filesystem::absolute(folder), json.at("halide"), json.at("threads"), {}};
  for (const Json& slot : json.at("slots")) bundle.slots.push_back(slot_from(slot));
  return bundle;
}

void Bundle::write() const {
  Json json = {{"halide", halide}, {"threads", threads}, {"slots", Json::array()}};
  for (const Slot& slot : slots) json["slots"].push_back(to_json(slot));
  replace_file(folder / "plan.json", json.dump(1) + "\n");
}

std::vector<Slot> slots_for(const std::vector<bench::Case>& cases, const std::string& cpu_target) {
  std::vector<Slot> slots;
  for (const bench::Case& c : cases) {
    std::map<std::string, Slot> used;  // by their names
    detail::Overrides overrides;
    for (const auto target :
         {detail::Target::baseline, detail::Target::avx2, detail::Target::avx512}) {
      if (target_name(target) == cpu_target) overrides.best_cpu_target = target;
    }
    overrides.on_launch = [&](const detail::Launch& launch) {
      if (!is_worth_tuning(launch.kernel.name)) return;
      const Slot slot{std::string(launch.kernel.name),
                      std::string(launch.variant.form_name),
                      types_name(launch.variant.types),
                      target_name(launch.variant.target),
                      std::string(launch.shapes),
                      {},
                      {},
                      {},
                      {}};
      used.emplace(slot.name(), slot);
    };
    const detail::ScopedOverrides scope(overrides);
    const bench::Recipe recipe = bench::recipe_for(c);
    std::vector<TensorView> views;
    views.reserve(recipe.operands.size());
    for (const bench::Operand& o : recipe.operands)
      views.emplace_back(nullptr, o.type, o.shape, o.strides, Device{c.device.value(), 0});
    DryRun rehearsal;
    recipe.call(views, {.dry_run = &rehearsal});

    for (const auto& [name, first_met] : used) {
      auto slot = std::ranges::find(slots, name, &Slot::name);
      if (slot == slots.end()) slot = slots.insert(slot, first_met);
      if (slot->cases.size() < kMostCasesPerSlot) slot->cases.push_back(c);
    }
  }
  return slots;
}

std::string types_name(const detail::Types& types) {
  constexpr std::array kNames = {"f16", "bf16", "f32", "f64", "u8",
                                 "i8",  "i16",  "i32", "i64", "bool"};
  const size_t count = types[2] != types[1] ? 3 : types[1] != types[0] ? 2 : 1;
  std::string name;
  for (size_t i = 0; i < count; ++i)
    name += std::string(i > 0 ? "/" : "") + kNames.at(static_cast<size_t>(types[i]));
  return name;
}

const char* target_name(detail::Target target) {
  return std::array{"baseline", "avx2", "avx512", "cuda"}.at(static_cast<size_t>(target));
}

int& knob_named(detail::Knobs& knobs, const std::string& name) {
  using K = detail::Knobs;
  static const std::map<std::string, int K::*> members = {
      {"lanes", &K::lanes},         {"target_lanes", &K::target_lanes},
      {"alignment", &K::alignment}, {"threads", &K::threads},
      {"registers", &K::registers}, {"steps", &K::steps},
      {"segment", &K::segment},     {"task_size", &K::task_size},
      {"group", &K::group},         {"group_x", &K::group_x},
      {"rows", &K::rows},           {"planes", &K::planes},
      {"unroll_x", &K::unroll_x},   {"unroll_y", &K::unroll_y},
      {"unroll_z", &K::unroll_z},   {"tile_width", &K::tile_width},
      {"tile_kb", &K::tile_kb},     {"skew", &K::skew}};
  return knobs.*members.at(name);
}

}  // namespace halokern::tune
