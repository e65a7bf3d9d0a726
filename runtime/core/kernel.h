// The dispatch tables that the build generates from kernels.json.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "abi/form.h"
#include "halokern/tensor.h"

namespace halokern::detail {

// The CPU targets are in order of preference, worst first.
enum class Target : std::uint8_t { baseline, avx2, avx512, cuda };

// What a schedule declared; docs/tuning.md explains each. One that it did not declare is 1.
struct Knobs {
  int lanes = 1, target_lanes = 1, alignment = 1;
  int threads = 1, registers = 1, steps = 1, segment = 1, task_size = 1;
  int group = 1, group_x = 1, rows = 1, slices = 1, planes = 1;
  int unroll_x = 1, unroll_y = 1, unroll_z = 1;
  int tile_width = 1, tile_kb = 1, skew = 1;
};

// The type of each group of operands.
using Types = std::array<DType, 3>;
constexpr Types all_of(DType type) { return {type, type, type}; }
// A copy knows only the size of its elements.
constexpr Types bits_of_size(size_t bytes) {
  return all_of(bytes == 1   ? DType::U8
                : bytes == 2 ? DType::I16
                : bytes == 4 ? DType::I32
                             : DType::I64);
}

// What generated code is called with: the address of the call, and then that of each argument.
using Addresses = std::array<const void*, 80>;

// A CUDA kernel, assembled for one architecture. A list of them ends with a null image.
struct MachineCode {
  int compute_capability;
  const void* image;
};

struct Variant {
  int (*function)(void** addresses);
  void (*bind)(const void* arguments, Addresses& to);  // takes the kernel's struct
  int (*load)(void* call);                             // on CUDA
  const MachineCode* machine_code;                     // on CUDA, if the build embeds any
  const char* symbol;
  Form form;
  std::string_view form_name;
  Types types;
  Target target;
  Knobs knobs;

  // From a tuning table.
  bool tuned = false;
  int compute_capability = 0;    // that it was tuned for, or 0
  std::string_view shapes = {};  // the class of shapes that it was tuned for
  std::string_view plan = {};    // that its calls take instead, where it applies
};

struct Kernel {
  std::string_view name;
  const Variant* variants;
  std::size_t size;

  const Variant* begin() const { return variants; }
  const Variant* end() const { return variants + size; }
};

template <class Struct>
struct KernelOf : Kernel {
  using Arguments = Struct;
};

}  // namespace halokern::detail
