// Times cases, and compares each with the copy rate of the same run.
#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>

#include "bench/kernels/selection.h"
#include "bench/kernels/workload.h"

namespace halokern::bench {
namespace {

struct Flags {
  Selection selection;
  std::string json_path;
  double seconds = 0.1;
};

class Report {
 public:
  explicit Report(const Flags& flags) : flags_(flags) {}

  void measure(const Case& c, size_t number, size_t total) {
    const double rate = rate_of(c.device.value());
    std::printf("[%3zu/%zu] %-34s %-9s %-9s", number, total, c.name.c_str(),
                name_of(c.dtype.value()), name_of(c.direction.value()));
    std::fflush(stdout);

    Workload workload(recipe_for(c), c.device.value(), flags_.selection.threads);
    if (const auto problem = workload.check())
      throw std::runtime_error("wrong result: " + *problem);
    const Timing timing = workload.time(flags_.seconds);
    const double share = workload.bytes() / timing.seconds / rate;
    std::printf("%11.1f %9.1f %7.1f%%\n", timing.seconds * 1e6,
                workload.bytes() / timing.seconds / 1e9, 100 * share);

    Json row = c.to_json();
    row.update({{"microseconds", timing.seconds * 1e6},
                {"spread", timing.spread},
                {"bytes", workload.bytes()},
                {"share_of_copy_rate", share}});
    json_["results"].push_back(row);
    shares_[c.op + ", " + name_of(c.dtype.value()) + ", " + name_of(c.direction.value())].push_back(
        share);
  }

  void finish() const {
    std::printf("\nShare of the copy rate: the geometric mean, and the worst case\n");
    for (const auto& [group, shares] : shares_) {
      double sum = 0;
      for (const double share : shares) sum += std::log(share);
      std::printf("  %-54s %5.1f%% %5.1f%%\n", group.c_str(),
                  100 * std::exp(sum / static_cast<double>(shares.size())),
                  100 * std::ranges::min(shares));
    }
    if (!flags_.json_path.empty()) replace_file(flags_.json_path, json_.dump(1) + "\n");
  }

 private:
  double rate_of(DeviceType device) {
    Json& entry = json_["devices"][name_of(device)];
    if (entry.is_null()) {
      if (device == DeviceType::Cuda && !support::have_gpu())
        throw std::runtime_error("there is no GPU; try --device cpu");
      const double rate = copy_rate(device, flags_.selection.threads);
      const std::string hardware = support::hardware_name({device, 0});
      entry = {{"hardware", hardware}, {"copy_bytes_per_second", rate}};
      std::printf("%s: a copying kernel moves %.1f GB/s\n%-63s%11s %9s %8s\n", hardware.c_str(),
                  rate / 1e9, "", "time, us", "GB/s", "share");
    }
    return entry["copy_bytes_per_second"];
  }

  const Flags& flags_;
  Json json_;
  std::map<std::string, std::vector<double>> shares_;
};

}  // namespace
}  // namespace halokern::bench

int main(int argc, char** argv) try {
  using namespace halokern::bench;
  CLI::App app("Times halokern's operators against the rate of a copying kernel.", "./run bench");
  Flags flags;
  flags.selection.add_flags(app);
  app.add_option("--json", flags.json_path, "Also write the results to this file");
  app.add_option("--seconds", flags.seconds, "How long to repeat each case")
      ->check(CLI::NonNegativeNumber);
  CLI11_PARSE(app, argc, argv);

  const std::vector<Case> cases = flags.selection.cases();
  Report report(flags);
  for (size_t i = 0; i < cases.size(); ++i) report.measure(cases[i], i + 1, cases.size());
  report.finish();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "\nerror: %s\n", error.what());
  return 1;
}
