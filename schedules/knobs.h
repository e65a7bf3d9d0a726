// The named choices of one schedule. A schedule declares each knob where it uses it, with its
// default and the values that it can take; a tuning table may set another.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace halokern::gen {

using KnobValues = std::map<std::string, int>;

class Knobs {
 public:
  struct Knob {
    int value;
    std::vector<int> choices;
    bool shapes_code;
  };

  explicit Knobs(KnobValues settings = {}) : settings_(std::move(settings)) {}

  // A knob that is compiled into the kernel.
  int get(const std::string& name, int fallback, std::vector<int> choices);
  // A knob that only the wrapper reads, so that its values share one compiled kernel.
  void offer(const std::string& name, int fallback, std::vector<int> choices);
  // A fact about the code that the wrapper needs, and that no table can change.
  int fix(const std::string& name, int value) { return get(name, value, {value}); }

  const std::map<std::string, Knob>& declared() const { return declared_; }
  // Throws if a setting names a knob that the schedule does not have.
  void check_all_used() const;

 private:
  int declare(const std::string& name, Knob knob);

  KnobValues settings_;
  std::map<std::string, Knob> declared_;
};

}  // namespace halokern::gen
