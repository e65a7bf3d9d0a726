#include "bench/tune/search.h"

#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <random>

#include "bench/kernels/workload.h"
#include "bench/tune/journal.h"
#include "bench/tune/process.h"

namespace halokern::tune {
namespace {

using detail::Variant;

// A rival must win by this much, and by the spread of the timings.
constexpr double kLeastGain = 0.02;
// It must not cost any one case more than this.
constexpr double kMostLoss = 0.05;
constexpr size_t kRandomTrialsPerKnob = 12;

// Ends the worker, with the exit code that asks for a new one.
struct WorkerSpoiled {};
constexpr int kRestart = 3;

// A candidate, or the current choice, with a setting of the knobs that need no compiling.
struct Trial {
  const Candidate* candidate = nullptr;
  KnobValues launch;
  std::string_view plan = {};  // that takes the slot's calls instead
};

double total_of(const Json& result) {
  if (!result.contains("seconds")) return INFINITY;
  double sum = 0;
  for (const double seconds : result["seconds"]) sum += std::log(seconds);
  return std::exp(sum / static_cast<double>(result["seconds"].size()));
}

bool costs_no_case(const Json& before, const Json& after) {
  return std::ranges::equal(before["seconds"], after["seconds"],
                            [](double old, double rival) { return rival < old * (1 + kMostLoss); });
}

class SlotSearch {
 public:
  SlotSearch(const Bundle& bundle, const Slot& slot, Journal& journal)
      : bundle_(bundle),
        slot_(slot),
        journal_(journal),
        device_(slot.cases.front().device.value()) {
    for (const bench::Case& c : slot.cases)
      workloads_.emplace_back(recipe_for(c), device_, bundle.threads);
    detail::Overrides overrides;
    overrides.on_launch = [&](const detail::Launch& launch) {
      if (launch.kernel.name == slot.kernel && launch.variant.form_name == slot.form &&
          target_name(launch.variant.target) == slot.target) {
        current_ = launch.variant;
      }
    };
    overrides.on_verdict = [&](const detail::Verdict& verdict) {
      if (verdict.applies && !verdict.is_taken) other_plans_.push_back(verdict.plan);
    };
    const detail::ScopedOverrides scope(overrides);
    workloads_.front().rehearse();
    if (current_.function == nullptr)
      throw std::runtime_error("this machine does not run " + slot.name());
    for (const auto& knob : slot.launch_knobs)
      first_.launch[knob.first] = knob_named(current_.knobs, knob.first);
  }

  // Knobs depend on each other, so a descent from the current choice is followed by one from the
  // best of some random settings. Other plans are timed first, and compete with the best of those.
  Json run(double deadline, double copy_rate) {
    const double start = now();
    best_ = first_;
    best_total_ = total_of(measure(first_, ""));
    if (std::isinf(best_total_))
      throw std::runtime_error("the current choice fails for " + slot_.name());
    deadline_ = deadline - 5 * (now() - start);  // the verdict takes as long as that
    for (const std::string_view plan : other_plans_)
      measure_in_time({nullptr, first_.launch, plan});
    descend();
    std::mt19937 random(1);
    auto pick = [&](const auto& list) { return &list[random() % list.size()]; };
    for (size_t i = 0; i < kRandomTrialsPerKnob * slot_.launch_knobs.size(); ++i) {
      Trial trial{slot_.candidates.empty() ? nullptr : pick(slot_.candidates), {}};
      for (const auto& [name, values] : slot_.launch_knobs) trial.launch[name] = *pick(values);
      consider(trial);
    }
    descend();
    for (const std::string_view plan : other_plans_) consider({nullptr, first_.launch, plan});
    return verdict(copy_rate);
  }

 private:
  // One knob at a time, then the compiled candidates, and again while that helps.
  void descend() {
    for (double before = INFINITY; best_total_ < before;) {
      before = best_total_;
      for (const auto& [name, values] : slot_.launch_knobs) {
        for (const int value : values) {
          Trial trial = best_;
          trial.launch[name] = value;
          consider(trial);
        }
      }
      for (const Candidate& candidate : slot_.candidates) consider({&candidate, best_.launch});
    }
  }

  double measure_in_time(const Trial& trial) {
    const bool is_late = now() > deadline_ && journal_.find(key_of(trial, "")) == nullptr;
    return is_late ? INFINITY : total_of(measure(trial, ""));
  }

  void consider(const Trial& trial) {
    const double total = measure_in_time(trial);
    if (total < best_total_ * (1 - kLeastGain / 4) &&
        costs_no_case(measure(first_, ""), measure(trial, "")))
      std::tie(best_, best_total_) = std::pair(trial, total);
  }

  // The search favours lucky timings, so both sides are measured afresh, twice.
  Json verdict(double copy_rate) {
    bool wins = key_of(best_, "") != key_of(first_, "");
    Json before = measure(first_, ""), after = before;
    for (const char* round : {" again", " and again"}) {
      if (!wins) break;
      before = measure(first_, round);
      after = measure(best_, round);
      wins =
          total_of(after) <
          total_of(before) *
              (1 - std::max({kLeastGain, before.value("spread", 0.0), after.value("spread", 0.0)}));
      wins = wins && costs_no_case(before, after);
    }

    const bool on_cuda = device_ == DeviceType::Cuda;
    Json result = {{"target", on_cuda ? "sm_" + std::to_string(support::gpu::compute_capability())
                                      : slot_.target},
                   {"hardware", support::hardware_name({device_, 0})},
                   {"knobs", wins ? Json(tunable_knobs(best_)) : Json()},
                   {"plan", wins ? best_.plan : ""}};
    for (size_t i = 0; i < workloads_.size(); ++i) {
      result["cases"].push_back({{"label", slot_.cases[i].label()},
                                 {"before", before["seconds"][i]},
                                 {"after", (wins ? after : before)["seconds"][i]},
                                 {"floor", workloads_[i].bytes() / copy_rate}});
    }
    return result;
  }

  detail::Knobs knobs_of(const Trial& trial) const {
    detail::Knobs knobs = current_.knobs;
    for (const KnobValues& values :
         {trial.candidate != nullptr ? trial.candidate->knobs : KnobValues(), trial.launch}) {
      for (const auto& [name, value] : values) knob_named(knobs, name) = value;
    }
    return knobs;
  }

  KnobValues tunable_knobs(const Trial& trial) const {
    detail::Knobs knobs = knobs_of(trial);
    KnobValues values = trial.launch;
    for (const auto& knob : slot_.compiled_knobs)
      values[knob.first] = knob_named(knobs, knob.first);
    return values;
  }

  std::string key_of(const Trial& trial, const char* round) const {
    const std::string plan = trial.plan.empty() ? "" : " by " + std::string(trial.plan);
    return slot_.name() + " " + Json(tunable_knobs(trial)).dump() + plan + round;
  }

  Variant variant_of(const Trial& trial) const {
    Variant variant = current_;
    variant.knobs = knobs_of(trial);
    variant.plan = trial.plan;
    if (trial.candidate == nullptr) return variant;
    variant.machine_code = nullptr;
    // Never closed: the launcher knows a CUDA kernel by the address of its PTX.
    void* library =
        dlopen((bundle_.folder / trial.candidate->library).c_str(), RTLD_NOW | RTLD_LOCAL);
    void* function = library != nullptr ? dlsym(library, trial.candidate->symbol.c_str()) : nullptr;
    if (function == nullptr) throw std::runtime_error(dlerror());
    variant.function = reinterpret_cast<decltype(variant.function)>(function);
    return variant;
  }

  Json check_and_time(const Trial& trial, double seconds) {
    const Variant rival = variant_of(trial);
    bool used = false;
    detail::Overrides overrides;
    overrides.rival_kernel = slot_.kernel;
    overrides.rival = &rival;
    detail::Overrides watching = overrides;
    watching.on_launch = [&](const detail::Launch& launch) {
      used |= &launch.variant == &rival && trial.plan.empty();
    };
    watching.on_verdict = [&](const detail::Verdict& verdict) {
      used |= verdict.is_taken && verdict.plan == trial.plan;
    };
    const detail::ScopedOverrides scope(overrides);

    Json result = {{"spread", 0.0}};
    for (bench::Workload& workload : workloads_) {
      used = false;
      {
        const detail::ScopedOverrides rehearsal(watching);
        workload.rehearse();
      }
      if (!used) return {{"unfit", true}};  // its vectors or its tile do not suit this case
      if (const auto problem = workload.check())
        return {{"failure", "its output is wrong: " + *problem}};
      const bench::Timing timing = workload.time(seconds);
      result["seconds"].push_back(timing.seconds);
      result["spread"] = std::max(result["spread"].get<double>(), timing.spread);
    }
    return result;
  }

  const Json& measure(const Trial& trial, const char* round) {
    const std::string key = key_of(trial, round);
    if (const Json* known = journal_.find(key)) return *known;
    journal_.announce(key);
    const double seconds = (device_ == DeviceType::Cuda ? 0.003 : 0.05) * (*round != '\0' ? 4 : 1);
    Json result;
    bool spoiled = false;  // after an error, a CUDA context may refuse all further work
    try {
      result = check_and_time(trial, seconds);
    } catch (const std::exception& error) {
      result = {{"failure", error.what()}};
      spoiled = true;
    }
    if (result.contains("failure"))
      std::printf("  passed over %s: %s\n", key.c_str(),
                  result["failure"].get<std::string>().c_str());
    const Json& recorded = journal_.record(key, result);
    if (spoiled) throw WorkerSpoiled();
    return recorded;
  }

  const Bundle& bundle_;
  const Slot& slot_;
  Journal& journal_;
  DeviceType device_;
  std::vector<bench::Workload> workloads_;
  Variant current_{};
  std::vector<std::string_view> other_plans_;
  Trial first_, best_;
  double best_total_ = 0, deadline_ = 0;
};

double copy_rate_of(DeviceType device, int threads, Journal& journal) {
  const std::string key = std::string("copy rate of ") + bench::name_of(device);
  const Json* known = journal.find(key);
  return known != nullptr ? *known : journal.record(key, bench::copy_rate(device, threads));
}

}  // namespace

std::string verdict_key(const Slot& slot) { return "verdict on " + slot.name(); }

int search_slots(const Bundle& bundle, double deadline) try {
  Journal journal(bundle.journal());
  for (size_t i = 0; i < bundle.slots.size() && now() < deadline; ++i) {
    const Slot& slot = bundle.slots[i];
    if (journal.find(verdict_key(slot)) != nullptr) continue;
    std::printf("[%zu/%zu] measuring %s; %.0f s left\n", i + 1, bundle.slots.size(),
                slot.name().c_str(), deadline - now());
    const double rate = copy_rate_of(slot.cases.front().device.value(), bundle.threads, journal);
    const double share = (deadline - now()) / static_cast<double>(bundle.slots.size() - i);
    const double slot_deadline = now() + share;
    journal.record(verdict_key(slot), SlotSearch(bundle, slot, journal).run(slot_deadline, rate));
  }
  return 0;
} catch (const WorkerSpoiled&) {
  return kRestart;
}

void supervise_search(const Bundle& bundle, double deadline, double patience) {
  auto journal_size = [&] {
    return std::filesystem::exists(bundle.journal()) ? std::filesystem::file_size(bundle.journal())
                                                     : 0;
  };
  // What an interrupted run was trying is not to blame for the interrupt.
  Journal(bundle.journal()).record("started", true);

  while (now() < deadline) {
    std::optional<int> status;
    {
      Process worker({"/proc/self/exe", "worker", bundle.folder, std::to_string(deadline)});
      double last_progress = now();
      for (auto size = journal_size(); !status && now() < deadline;
           status = worker.wait_until(now() + 0.1)) {
        if (std::exchange(size, journal_size()) != size) last_progress = now();
        if (now() > last_progress + patience && Journal(bundle.journal()).unfinished()) break;
      }
    }
    if (status == 0 || (!status && now() >= deadline)) return;
    if (status == kRestart) continue;

    Journal journal(bundle.journal());
    const std::optional<std::string> culprit = journal.unfinished();
    if (!culprit) throw std::runtime_error("measuring stopped, through no fault of a candidate");
    const std::string cause = status ? "it crashed" : "it hung";
    std::printf("  passed over %s: %s\n", culprit->c_str(), cause.c_str());
    journal.record(*culprit, {{"failure", cause}});
  }
}

}  // namespace halokern::tune
