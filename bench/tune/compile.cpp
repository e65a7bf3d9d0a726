#include "bench/tune/compile.h"

#include <unistd.h>

#include <cstdio>
#include <list>
#include <random>
#include <set>

#include "bench/tune/process.h"
#include "compiler/manifest.h"
#include "runtime/cpu/hardware.h"

namespace halokern::tune {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsToCompile = 120;

const gen::Manifest& manifest() {
  static const gen::Manifest of_this_build(HALOKERN_CONFIGURATION);
  return of_this_build;
}

// The command that makes `what` of a request, which this writes beside the output.
std::vector<std::string> compiler_command(const Json& request, const std::string& what,
                                          const std::string& output) {
  replace_file(output + ".request", request.dump());
  return {HALOKERN_COMPILER_PREFIX + request.at("family").get<std::string>(), output + ".request",
          what, output};
}

std::string first_line(const fs::path& log) {
  const std::string text = read_text_file(log);
  return text.substr(0, text.find('\n'));
}

void list_knobs(const std::string& kernel, const gen::TuningTable& table, const fs::path& listing) {
  const fs::path log = listing.parent_path() / "log";
  Process process(compiler_command(manifest().request(kernel, table), "knobs", listing), log);
  if (process.wait_until(now() + kSecondsToCompile) == 0) return;
  const std::string message = first_line(log), prefix = "error: ";
  throw std::runtime_error(message.starts_with(prefix) ? message.substr(prefix.size()) : message);
}

// Asks the schedule for the slot's knobs, and returns the defaults of those that shape its code.
KnobValues describe(Slot& slot, const fs::path& work) {
  const fs::path listing = work / (slot.kernel + ".knobs.json");
  if (!fs::exists(listing)) list_knobs(slot.kernel, {}, listing);
  KnobValues defaults;
  for (const Json& variant : read_json_file(listing)) {
    if (variant["form"] != slot.form || variant["types"] != slot.types ||
        variant["target"] != slot.target)
      continue;
    for (const auto& [name, knob] : variant["knobs"].items()) {
      if (knob["choices"].size() < 2) continue;
      (knob["compiled"] ? slot.compiled_knobs : slot.launch_knobs)[name] =
          knob["choices"].get<std::vector<int>>();
      if (knob["compiled"]) defaults[name] = knob["value"];
    }
  }
  return defaults;
}

// Every setting, from those that differ least from the defaults.
std::vector<KnobValues> settings_by_distance(const Choices& choices, const KnobValues& defaults) {
  std::vector<KnobValues> settings(1);
  for (const auto& [name, values] : choices) {
    std::vector<KnobValues> longer;
    for (const KnobValues& setting : settings) {
      for (const int value : values) longer.emplace_back(setting)[name] = value;
    }
    settings = std::move(longer);
  }
  std::ranges::shuffle(settings, std::mt19937(1));
  std::ranges::sort(settings, {}, [&](const KnobValues& setting) {
    return std::ranges::count_if(
        setting, [&](const auto& knob) { return knob.second != defaults.at(knob.first); });
  });
  return settings;
}

// The files of one candidate. Slots that differ only in their shapes share it.
struct Compilation {
  Compilation(const Bundle& bundle, const Slot& slot, KnobValues setting)
      : slot(slot), knobs(std::move(setting)) {
    name = slot.kernel + "-" + slot.form + "-" + slot.types + "-" + slot.target;
    std::ranges::replace(name, '/', '_');
    for (const auto& [knob, value] : knobs) name += "-" + knob + std::to_string(value);
    stem = (bundle.folder / "work" / name).string();
    library = bundle.folder / (name + ".so");
  }

  bool is_settled() const { return fs::exists(library) || fs::exists(stem + ".failed"); }

  void start() {
    const std::string target = slot.target == "cuda" ? "sm_75" : slot.target;
    Json request = manifest().request(
        slot.kernel, {{slot.kernel, slot.form, slot.types, target, "any", knobs, "", "", ""}});
    request["tuned_only"] = true;
    give_up_at = now() + kSecondsToCompile;
    process.emplace(compiler_command(request, slot.target, stem + ".o"), stem + ".log");
  }

  // Links the candidate once it is compiled, or reports it. False while it is still compiling.
  bool finish() {
    std::optional<int> status = process.value().wait_until(now() + 0.01);
    if (!status && now() < give_up_at) return false;
    if (status == 0) {
      // Symbolic, so that no built-in kernel of the same name runs in its place.
      Process linker(
          {HALOKERN_LINKER, "-shared", "-s", "-Wl,-Bsymbolic", "-o", stem + ".so", stem + ".o"},
          stem + ".log");
      status = linker.wait_until(now() + kSecondsToCompile);
    }
    if (status == 0) {
      fs::rename(stem + ".so", library);
    } else {
      std::printf("  passed over %s: it did not compile: %s\n", name.c_str(),
                  first_line(stem + ".log").c_str());
      replace_file(stem + ".failed", "");
    }
    return true;
  }

  Candidate candidate() const {
    const Json variant = read_json_file(fs::path(stem) / "knobs.json").at(0);
    Candidate result{{}, library.filename(), variant.at("symbol")};
    for (const auto& [knob, description] : variant.at("knobs").items())
      result.knobs[knob] = description.at("value");
    return result;
  }

  const Slot& slot;
  KnobValues knobs;
  std::string name, stem;
  fs::path library;
  double give_up_at = 0;
  std::optional<Process> process;
};

void run_jobs(std::list<Compilation>& jobs, double deadline) {
  std::list<Compilation*> running;
  auto next = jobs.begin();
  double next_report = 0;
  while ((next != jobs.end() || !running.empty()) && now() < deadline) {
    if (next != jobs.end() && std::ssize(running) < detail::cpu::allowed_cores()) {
      Compilation& job = *next++;
      if (job.is_settled() || std::ranges::any_of(running, [&](const Compilation* other) {
            return other->name == job.name;
          }))
        continue;
      job.start();
      running.push_back(&job);
    }
    running.remove_if([](Compilation* job) { return job->finish(); });
    if (now() >= next_report) {
      std::printf("compiling candidate %td of %zu, for at most %.0f s more\n",
                  std::distance(jobs.begin(), next), jobs.size(), deadline - now());
      next_report = now() + 5;
    }
  }
}

}  // namespace

void compile_candidates(Bundle& bundle, size_t most_per_slot, double deadline) {
  fs::create_directories(bundle.folder / "work");
  bundle.halide = HALOKERN_HALIDE_VERSION;
  std::vector<std::vector<KnobValues>> settings;
  for (Slot& slot : bundle.slots) {
    const KnobValues defaults = describe(slot, bundle.folder / "work");
    settings.push_back(settings_by_distance(slot.compiled_knobs, defaults));
  }

  std::list<Compilation> jobs;
  for (size_t rank = 0; rank < most_per_slot; ++rank) {
    for (size_t i = 0; i < settings.size(); ++i) {
      if (rank < settings[i].size()) jobs.emplace_back(bundle, bundle.slots[i], settings[i][rank]);
    }
  }
  run_jobs(jobs, deadline);

  for (Slot& slot : bundle.slots) {
    for (const Compilation& job : jobs) {
      if (&job.slot == &slot && fs::exists(job.library)) slot.candidates.push_back(job.candidate());
    }
  }
  bundle.write();
}

gen::TuningTable checked(const gen::TuningTable& table) {
  struct Folder {
    ~Folder() { fs::remove_all(path); }
    fs::path path = fs::path(HALOKERN_BUNDLES) / ("check-" + std::to_string(getpid()));
  } work;
  fs::create_directories(work.path);

  const gen::TuningTable usable = manifest().usable(table);
  std::set<std::string> kernels;
  for (const gen::TuningEntry& entry : usable) {
    if (kernels.insert(entry.kernel).second) list_knobs(entry.kernel, usable, work.path / "knobs");
  }
  return manifest().renamed(table);
}

}  // namespace halokern::tune
