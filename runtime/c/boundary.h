// What every function of the C API does: turn its arguments into C++'s, and errors into a status.
#pragma once

#include <optional>
#include <vector>

#include "halokern/context.h"
#include "halokern/halokern_c.h"
#include "halokern/interpolate.h"
#include "halokern/mask.h"

namespace halokern::detail::c {

inline halokern_status status_of(const Error& error) { return static_cast<int>(error.code()) + 1; }

// Call it in a catch block. It keeps the message, which names `function` unless it names one
// itself.
halokern_status report_exception(const char* function) noexcept;

template <class Work>
halokern_status guarded(const char* function, Work work) noexcept {
  try {
    work();
    return HALOKERN_OK;
  } catch (...) {
    return report_exception(function);
  }
}

// Throws if the pointer is null.
void require(const char* name, const void* pointer);
// `values` may be null if there are none.
Dims dims(const char* name, std::int32_t count, const std::int64_t* values);
void copy_out(const char* name, const Dims& dims, std::int64_t* values);

TensorView view(const char* name, const halokern_tensor* tensor);
std::optional<TensorView> optional_view(const char* name, const halokern_tensor* tensor);
MaskView mask_view(const char* name, const halokern_mask* mask);

void check_list(const char* name, std::size_t count, const void* values, std::size_t most);
// A list in some options, which by default has at most two values for each axis.
template <class Item, class T>
std::vector<Item> list(const char* name, std::size_t count, const T* values,
                       std::size_t most = 2 * kMaxRank) {
  check_list(name, count, values, most);
  std::vector<Item> items(count);
  for (std::size_t i = 0; i < count; ++i) items[i] = static_cast<Item>(values[i]);
  return items;
}
// From a start and a stop for each in turn.
std::vector<Interval> intervals(const char* name, std::size_t count, const double* ends);

// Overwrites `known` with as many fields as the caller's struct has.
void read_fields(const char* name, const void* given, void* known, std::size_t size);

// The fields that an older program lacks keep their defaults.
template <class Struct>
Struct read(const Struct* given, Struct defaults, const char* name = "options") {
  read_fields(name, given, &defaults, sizeof defaults);
  return defaults;
}

// For an operator that has no options yet.
inline void read_nothing(const void* given) {
  std::size_t struct_size = 0;
  read_fields("options", given, &struct_size, sizeof struct_size);
}

// Lives for one call, and hands a dry run's result back at its end.
class Execution {
 public:
  explicit Execution(const halokern_execution* execution);
  ~Execution();
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  operator const Context&() const { return context_; }

 private:
  halokern_execution given_;
  DryRun dry_run_;
  Context context_;
};

using RunTasks = decltype(halokern_execution::parallel_for);
// Empty if `run` is null.
ParallelFor on_callers_pool(RunTasks run, void* pool);

}  // namespace halokern::detail::c
