// Child processes, so that a candidate that crashes or hangs takes nothing else with it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace halokern::tune {

// Seconds on a clock that all processes share.
double now();

class Process {
 public:
  // With a `log`, the output goes there.
  explicit Process(const std::vector<std::string>& command, const std::filesystem::path& log = {});
  ~Process();  // kills it if it still runs
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Nothing if it still runs at the deadline; else its exit code, or minus the signal that ended
  // it.
  std::optional<int> wait_until(double deadline);

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace halokern::tune
