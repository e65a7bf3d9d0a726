// The autotuner's commands. docs/tuning.md is the guide.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "bench/kernels/selection.h"
#include "bench/tune/compile.h"
#include "bench/tune/journal.h"
#include "bench/tune/process.h"
#include "bench/tune/search.h"

namespace halokern::tune {
namespace {

namespace fs = std::filesystem;

struct Flags {
  bench::Selection selection;
  std::string bundle, cpu_target, table = HALOKERN_DEFAULT_TABLE;
  double budget = 300, patience = 30, deadline = 0;
  size_t candidates = 24;
};

// The same cases and the same build give the same folder, which is how a run resumes.
fs::path usual_folder(const std::vector<bench::Case>& cases, const std::vector<Slot>& slots,
                      int threads) {
  std::string identity =
      std::to_string(fs::last_write_time("/proc/self/exe").time_since_epoch().count() + threads);
  for (const bench::Case& c : cases) identity += c.to_json().dump();
  for (const Slot& slot : slots) identity += slot.name();
  return fs::path(HALOKERN_BUNDLES) / std::to_string(std::hash<std::string>()(identity));
}

Bundle compile(const Flags& flags, double deadline) {
  const std::vector<bench::Case> cases = flags.selection.cases();
  Bundle bundle{flags.bundle, "", flags.selection.threads, slots_for(cases, flags.cpu_target)};
  if (bundle.folder.empty()) bundle.folder = usual_folder(cases, bundle.slots, bundle.threads);
  bundle.folder = fs::absolute(bundle.folder);
  if (!flags.bundle.empty() && fs::exists(bundle.journal())) {
    throw std::runtime_error(flags.bundle + " already holds measurements; name a new folder");
  }
  compile_candidates(bundle, flags.candidates, deadline);
  return bundle;
}

// Prints what is settled, and returns the entries that won.
gen::TuningTable report(const Bundle& bundle) {
  const Journal journal(bundle.journal());
  gen::TuningTable winners;
  std::printf("\n%-58s %11s %11s %7s %9s\n", "", "before, us", "after, us", "gain", "of floor");
  for (const Slot& slot : bundle.slots) {
    const Json* verdict = journal.find(verdict_key(slot));
    if (verdict == nullptr) {
      std::printf("%s: not measured in the time; run the same command to go on\n",
                  slot.name().c_str());
      continue;
    }
    const Json& knobs = verdict->at("knobs");
    const std::string plan = verdict->value("plan", "");
    std::printf("%s: %s\n", slot.name().c_str(),
                knobs.is_null() ? "unchanged"
                : plan.empty()  ? knobs.dump().c_str()
                                : ("the plan " + plan).c_str());
    for (const Json& c : verdict->at("cases")) {
      const double before = c.at("before"), after = c.at("after"), floor = c.at("floor");
      std::printf("  %-56s %11.1f %11.1f %6.2fx %8.0f%%\n",
                  c.at("label").get<std::string>().c_str(), before * 1e6, after * 1e6,
                  before / after, 100 * floor / after);
    }
    if (knobs.is_null()) continue;
    winners.push_back({slot.kernel, slot.form, slot.types, verdict->at("target"), slot.shapes,
                       knobs, verdict->at("hardware"), bundle.halide, bundle.journal(), plan});
  }
  return winners;
}

gen::TuningTable read_if_present(const std::string& path) {
  const fs::path folder = fs::absolute(path).parent_path();
  if (!fs::is_directory(folder))
    throw std::runtime_error(path + ": there is no folder " + folder.string());
  return fs::exists(path) ? checked(gen::read_tuning_table(path)) : gen::TuningTable();
}

void merge(const Bundle& bundle, const std::string& path) {
  gen::TuningTable table = read_if_present(path);
  const gen::TuningTable winners = checked(report(bundle));
  gen::merge_into(table, winners);
  gen::write_tuning_table(path, table);
  std::printf(
      "\nMerged %zu new entries into %s, which has %zu. The next build with it compiles them in.\n",
      winners.size(), path.c_str(), table.size());
}

int run(int argc, char** argv) {
  const double start = now();
  Flags flags;
  CLI::App app(
      "Fits the kernels' schedules to this hardware and these cases. With no subcommand, it "
      "compiles, measures and merges.",
      "./run tune");
  app.require_subcommand(0, 1);
  CLI::App* compiling = app.add_subcommand("compile", "Only compile the candidates, into a bundle");
  CLI::App* measuring =
      app.add_subcommand("measure", "Only measure a bundle; this needs no Halide");
  CLI::App* merging = app.add_subcommand("merge", "Only merge a measured bundle into a table");
  CLI::App* worker = app.add_subcommand("worker")->group("");

  for (CLI::App* command : {compiling, measuring, merging, worker}) {
    command->add_option("bundle", flags.bundle, "The bundle's folder")->required();
  }
  compiling->add_option("--cpu-target", flags.cpu_target, "That of the machine to tune for")
      ->check(CLI::IsMember({"baseline", "avx2", "avx512"}));
  worker->add_option("deadline", flags.deadline);
  for (CLI::App* command : {&app, compiling}) {
    flags.selection.add_flags(*command);
    command->add_option("--candidates", flags.candidates, "The most to compile for one kernel")
        ->capture_default_str();
  }
  for (CLI::App* command : {&app, compiling, measuring}) {
    command->add_option("--budget", flags.budget, "Seconds")
        ->check(CLI::PositiveNumber)
        ->capture_default_str();
  }
  for (CLI::App* command : {&app, measuring}) {
    command->add_option("--patience", flags.patience, "Seconds until a candidate counts as hung")
        ->capture_default_str();
  }
  for (CLI::App* command : {&app, merging}) {
    command->add_option("--table", flags.table, "The table to update")->capture_default_str();
  }
  CLI11_PARSE(app, argc, argv);
  const double deadline = start + flags.budget;

  if (*worker) return search_slots(Bundle::read(flags.bundle), flags.deadline);
  if (*compiling) {
    const Bundle bundle = compile(flags, deadline);
    fs::remove_all(bundle.folder / "work");
    fs::copy_file("/proc/self/exe", bundle.folder / "tune", fs::copy_options::overwrite_existing);
    std::printf("Copy the folder to the machine to tune for, and there run: %s/tune measure %s\n",
                flags.bundle.c_str(), flags.bundle.c_str());
  } else if (*measuring) {
    const Bundle bundle = Bundle::read(flags.bundle);
    supervise_search(bundle, deadline, flags.patience);
    report(bundle);
  } else if (*merging) {
    merge(Bundle::read(flags.bundle), flags.table);
  } else {
    read_if_present(flags.table);  // a bad table is reported before the budget is spent
    const Bundle bundle = compile(flags, start + flags.budget * 0.4);
    supervise_search(bundle, deadline - 0.5, flags.patience);
    merge(bundle, flags.table);
  }
  return 0;
}

}  // namespace
}  // namespace halokern::tune

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return halokern::tune::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
