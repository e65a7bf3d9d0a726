// Expands a kernel's request into its variants.
#pragma once

#include "compiler/tuning_table.h"
#include "schedules/kernel.h"

namespace halokern::gen {

// One form, list of types and target of the manifest, with or without an entry of a tuning table.
struct Cell {
  Spec spec;
  std::string types, target;  // as in the manifest
  std::optional<TuningEntry> entry;
  bool has_machine_code;
};

struct Variant : Cell {
  Knobs knobs;
  Kernel kernel;
  std::string symbol;  // the same for variants that share their code
};

const Family& this_family();

// All untuned cells of the manifest, whether this build wants them or not.
std::vector<Cell> manifest_cells(const Json& request);
// Those that it wants, each after its tuned ones. `target` narrows them, unless it is empty.
std::vector<Cell> cells_of(const Json& request, const std::string& target = "");
// Runs the cell's generator and schedule.
Variant define(const Cell& cell);
std::vector<Variant> define(const std::vector<Cell>& cells);

Halide::Target halide_target(const Json& request, const std::string& target);

}  // namespace halokern::gen
