// A bundle is a folder with all that measuring needs: the plan, the compiled candidates, the tuner
// itself, and in the end the results. It needs neither Halide nor the build.
#pragma once

#include "bench/kernels/case.h"
#include "compiler/tuning_table.h"
#include "runtime/core/overrides.h"

namespace halokern::tune {

using gen::KnobValues;
using Choices = std::map<std::string, std::vector<int>>;

// One compiled setting of a kernel's knobs.
struct Candidate {
  KnobValues knobs;  // all that the schedule declares
  std::string library, symbol;
};

// What one entry of a tuning table decides, and the cases that depend on it.
struct Slot {
  std::string kernel, form, types, target, shapes;
  std::vector<bench::Case> cases;
  Choices compiled_knobs, launch_knobs;
  std::vector<Candidate> candidates;

  std::string name() const {
    return kernel + " " + form + " " + types + " " + target + " " + shapes;
  }
};

struct Bundle {
  std::filesystem::path folder;
  std::string halide;  // its version
  int threads = 0;
  std::vector<Slot> slots;

  static Bundle read(const std::filesystem::path& folder);
  void write() const;
  std::filesystem::path journal() const { return folder / "journal.jsonl"; }
};

// Finds the kernels that the cases use. It runs none, so it needs no GPU.
std::vector<Slot> slots_for(const std::vector<bench::Case>& cases, const std::string& cpu_target);

// As the manifest writes them, such as "f16/f32".
std::string types_name(const detail::Types& types);
const char* target_name(detail::Target target);
int& knob_named(detail::Knobs& knobs, const std::string& name);

}  // namespace halokern::tune
