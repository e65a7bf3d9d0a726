// Times every plan that applies to random resizes, and says how near the one taken is to the best.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "bench/kernels/workload.h"
#include "bench/plans/draws.h"
#include "runtime/core/overrides.h"
#include "runtime/cpu/hardware.h"
#include "runtime/planning/resample/costs.h"

namespace halokern::bench {
namespace {

using detail::Overrides, detail::ScopedOverrides, detail::Verdict;

struct Flags {
  std::string device = "cpu", cases, json_path;
  unsigned seed = 1;
  int draws = 300, threads = 1;
  int64_t elements = 1 << 22;
  double seconds = 0.005;
};

detail::Target target_of(DeviceType device) {
  return device == DeviceType::Cuda ? detail::Target::cuda : detail::cpu::best_target();
}

// One entry for each plan that applies, with its counts.
Json offers_of(Workload& workload, const detail::Rates& rates, Overrides overrides) {
  Json plans = Json::object();
  overrides.on_verdict = [&](const Verdict& verdict) {
    if (!verdict.applies) return;
    Json& plan = plans[verdict.plan] = {{"is_taken", verdict.is_taken}, {"work", Json::object()}};
    detail::Work work;
    for (size_t term = 0; term < verdict.work.size(); ++term) {
      work.counts.at(term) = verdict.work[term];
      if (verdict.work[term] > 0) plan["work"][detail::name_of_term(term)] = verdict.work[term];
    }
    plan["expected"] = rates.nanoseconds(work);
  };
  (ScopedOverrides(overrides), workload.rehearse());
  return plans;
}

// Times the `plans` of a draw. The rates also choose between a CPU's forms of one plan, so the fit
// needs the `other_forms` too.
Json time_plans(const Draw& draw, const Flags& flags) {
  const DeviceType device = draw.call.device.value();
  const detail::Rates rates(target_of(device), draw.call.dtype.value());
  Workload workload(draw.recipe(), device, flags.threads, /*bytes_in_rotation=*/0);
  const Json plans = offers_of(workload, rates, {});
  // Beyond this, plans would take most of the run.
  double hopeless = 20e6;
  for (const Json& plan : plans) {
    if (plan["is_taken"]) hopeless = std::max(hopeless, 8 * plan["expected"].get<double>());
  }

  Json timed = {{"plans", Json::object()}, {"other_forms", Json::object()}};
  auto time = [&](const char* list, const std::string& name, Json plan, Overrides forcing) {
    if (plan["expected"] > hopeless) return;
    forcing.plan = name;
    const ScopedOverrides scope(forcing);
    if (const auto problem = workload.check())
      throw std::runtime_error(name + " is wrong for " + draw.call.to_json().dump() + ": " +
                               *problem);
    plan["nanoseconds"] = 1e9 * workload.time(flags.seconds).seconds;
    timed[list][name] = plan;
  };
  for (const auto& [name, plan] : plans.items()) time("plans", name, plan, {});
  for (const bool transposes : {false, true}) {
    Overrides form;
    form.transposes = transposes;
    const Json offers = offers_of(workload, rates, form);
    for (const auto& [name, plan] : offers.items()) {
      if (plan["work"] != plans[name]["work"]) time("other_forms", name, plan, form);
    }
  }
  return timed;
}

// What a case leaves open is float32, and both directions.
std::vector<Draw> draws_of(const Flags& flags, DeviceType device) {
  std::vector<Draw> all;
  if (flags.cases.empty()) {
    Draws draws(flags.seed, device, flags.elements);
    std::generate_n(std::back_inserter(all), flags.draws, [&] { return draws.next(); });
    return all;
  }
  for (const Case& given : read_cases(flags.cases)) {
    for (const Direction direction : {Direction::Forward, Direction::Backward}) {
      if (given.op != "interpolate" || given.direction.value_or(direction) != direction) continue;
      Case& c = all.emplace_back(Draw{given, given.channels_last ? "channels last" : "dense"}).call;
      c.dtype = c.dtype.value_or(DType::F32);
      c.device = device;
      c.direction = direction;
    }
  }
  return all;
}

// The time of the plan taken, over that of the best. It prints a draw that is far from it.
double excess_of(const Json& row) {
  std::pair<double, std::string> taken, best{HUGE_VAL, ""};
  for (const auto& [name, plan] : row["plans"].items()) {
    const std::pair<double, std::string> own{plan["nanoseconds"], name};
    if (plan["is_taken"]) taken = own;
    best = std::min(best, own);
  }
  if (taken.first > 1.5 * best.first) {
    std::printf("%s takes %.0f us, and %s %.0f: %s, from a source that is %s\n",
                taken.second.c_str(), taken.first / 1e3, best.second.c_str(), best.first / 1e3,
                row["case"].dump().c_str(), row["source"].get<std::string>().c_str());
  }
  return taken.first / best.first;
}

void run(const Flags& flags) {
  const DeviceType device = flags.device == "cuda" ? DeviceType::Cuda : DeviceType::Cpu;
  if (device == DeviceType::Cuda && !support::have_gpu())
    throw std::runtime_error("there is no GPU");
  constexpr std::array kTargets = {"baseline", "avx2", "avx512", "cuda"};
  Json all = {{"hardware", support::hardware_name({device, 0})},
              {"target", kTargets.at(static_cast<size_t>(target_of(device)))},
              {"draws", Json::array()}};

  std::vector<double> excesses;
  for (const Draw& draw : draws_of(flags, device)) {
    Json row = {{"case", draw.call.to_json()},
                {"source", draw.source_layout},
                {"element_bytes", size_of(draw.call.dtype.value())}};
    row.update(time_plans(draw, flags));
    if (row["plans"].empty()) continue;
    excesses.push_back(excess_of(row));
    all["draws"].push_back(row);
  }
  if (excesses.empty()) throw std::runtime_error("no case is an interpolate");

  double logarithms = 0;
  for (const double excess : excesses) logarithms += std::log(excess);
  std::printf(
      "%s: the plan taken is within 10%% of the best on %td of %zu calls.\n"
      "It takes %.3f times as long in the geometric mean, and %.2f at worst.\n",
      all["hardware"].get<std::string>().c_str(),
      std::ranges::count_if(excesses, [](double excess) { return excess <= 1.1; }), excesses.size(),
      std::exp(logarithms / static_cast<double>(excesses.size())), std::ranges::max(excesses));
  if (!flags.json_path.empty()) replace_file(flags.json_path, all.dump() + "\n");
}

}  // namespace
}  // namespace halokern::bench

int main(int argc, char** argv) try {
  CLI::App app("Times each plan of random resizes, beside the one that is taken.",
               "./run bench --plans");
  halokern::bench::Flags flags;
  app.option_defaults()->always_capture_default();
  app.add_option("--device", flags.device)->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--threads", flags.threads, "CPU threads")->check(CLI::PositiveNumber);
  app.add_option("--cases", flags.cases,
                 "A JSON list of cases, or a trace, in place of random draws");
  app.add_option("--seed", flags.seed);
  app.add_option("--draws", flags.draws)->check(CLI::PositiveNumber);
  app.add_option("--elements", flags.elements, "Of the largest tensor")
      ->check(CLI::Range(1 << 12, 1 << 30));
  app.add_option("--seconds", flags.seconds, "How long to repeat each plan")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--json", flags.json_path, "Also write the times and the counts to this file");
  CLI11_PARSE(app, argc, argv);
  halokern::bench::run(flags);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
