// Tuning tables: which knobs a kernel should use on some hardware, for a class of shapes.
// The compiler reads them, and the tuner reads and writes them. docs/tuning.md has the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/json_file.h"
#include "schedules/knobs.h"

namespace halokern::gen {

struct TuningEntry {
  std::string kernel, form, types;
  std::string target;  // baseline, avx2, avx512, or a compute capability such as sm_90
  std::string shapes;  // a class of shapes, or "any"
  KnobValues knobs;
  std::string hardware, halide;  // where it was measured
  std::string origin;            // the file and the entry, for messages
  std::string plan = {};         // that the calls of this slot take instead, where it applies

  bool same_slot(const TuningEntry& other) const;
  // 0 for a CPU target.
  int compute_capability() const;
  // As the manifest names it.
  std::string built_target() const { return compute_capability() > 0 ? "cuda" : target; }

  static TuningEntry from_json(const Json& json);
  Json to_json() const;
};

using TuningTable = std::vector<TuningEntry>;

// Throws std::runtime_error, naming the file and the entry.
TuningTable read_tuning_table(const std::filesystem::path& path);
// A reader sees the old file or the new one, never a part.
void write_tuning_table(const std::filesystem::path& path, TuningTable table);
// Entries of `newer` replace those in the same slot; all others stay.
void merge_into(TuningTable& table, const TuningTable& newer);

}  // namespace halokern::gen
