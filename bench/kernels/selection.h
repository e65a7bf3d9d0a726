// The flags that say what to time, which the benchmark and the tuner share.
#pragma once

#include "bench/kernels/case.h"

namespace CLI {
class App;
}

namespace halokern::bench {

class Selection {
 public:
  void add_flags(CLI::App& app);
  // Each with its type, device and direction. Throws if there are none.
  std::vector<Case> cases() const;

  int threads = 0;

 private:
  std::vector<Case> listed_cases() const;

  std::string file_, op_, match_, args_ = "{}", device_, direction_;
  std::vector<std::string> dtypes_;
  std::vector<int64_t> shape_;
  bool channels_last_ = false;
};

}  // namespace halokern::bench
