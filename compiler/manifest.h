// Reads kernels.json, and hands each kernel its share of it and of the tuning tables. This needs no
// Halide, so the tuner uses it too.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/tuning_table.h"

namespace halokern::gen {

class Manifest {
 public:
  // `configuration` is the file that CMake writes: the families and kernels of operators/, the
  // manifest, the tables, and which targets and types to build.
  explicit Manifest(const std::filesystem::path& configuration);

  const Json& families() const { return configuration_.at("families"); }

  // Gives the entries of an earlier release today's names.
  TuningTable renamed(const TuningTable& table) const;
  // Those entries that this release can use. Leaving out one, or a knob, gives a warning; a name
  // that no release had is an error. Forms and knobs are for the kernel's compiler to check.
  TuningTable usable(const TuningTable& table) const;
  // The usable entries of the configuration's tables, where later ones override.
  TuningTable tables() const;

  // All that the compiler of one kernel reads, so that the kernel is rebuilt only when this
  // changes.
  Json request(const std::string& kernel, const TuningTable& table) const;
  // The same for what is written once for a family.
  Json family_request(const std::string& family) const;

 private:
  // Its family, and the name of its build.
  const Json& described(const std::string& kernel) const;
  const Json& build_of(const std::string& kernel) const;
  Json plans_of(const std::string& family) const;
  bool retire(TuningEntry& entry) const;
  bool has_shapes(const TuningEntry& entry) const;

  Json configuration_, manifest_;
};

inline bool lists(const Json& list, const std::string& name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

}  // namespace halokern::gen
