#include "runtime/c/boundary.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "runtime/core/text.h"

namespace halokern::detail::c {
namespace {

thread_local std::array<char, 1024> last_error = {};

static_assert(HALOKERN_DRIVER_ERROR == static_cast<int>(ErrorCode::Driver) + 1);
static_assert(HALOKERN_UINT64 == static_cast<int>(DType::U64));
static_assert(HALOKERN_CUDA == static_cast<int>(DeviceType::Cuda));

halokern_status keep(const char* function, const char* message, halokern_status status) {
  const bool is_named = message[std::strcspn(message, ": ")] == ':';
  std::snprintf(last_error.data(), last_error.size(), "%s%s%s", is_named ? "" : function,
                is_named ? "" : ": ", message);
  return status;
}

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(ErrorCode::InvalidArgument, concat(parts...));
}

}  // namespace

halokern_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(function, error.what(), status_of(error));
  } catch (const std::bad_alloc&) {
    return keep(function, "out of memory", HALOKERN_OUT_OF_MEMORY);
  } catch (const std::exception& error) {
    return keep(function, error.what(), HALOKERN_UNEXPECTED_ERROR);
  } catch (...) {
    return keep(function, "a callback threw an exception", HALOKERN_UNEXPECTED_ERROR);
  }
}

void require(const char* name, const void* pointer) {
  if (pointer == nullptr) refuse(name, " is null");
}

Dims dims(const char* name, std::int32_t count, const std::int64_t* values) {
  if (count < 0 || count > kMaxRank) {
    throw Error(count < 0 ? ErrorCode::InvalidArgument : ErrorCode::LimitExceeded,
                concat(name, " must have 0 to ", kMaxRank, " axes, got ", count));
  }
  if (count > 0 && values == nullptr) refuse(name, " has ", count, " axes, but a null array");
  Dims result;
  for (int i = 0; i < count; ++i) result.push_back(values[i]);
  return result;
}

void copy_out(const char* name, const Dims& dims, std::int64_t* values) {
  if (!dims.empty()) require(name, values);
  std::copy(dims.begin(), dims.end(), values);
}

TensorView view(const char* name, const halokern_tensor* tensor) {
  require(name, tensor);
  if (tensor->dtype < 0 || tensor->dtype > HALOKERN_UINT64)
    refuse(name, " has the unknown dtype ", tensor->dtype);
  if (tensor->device_type != HALOKERN_CPU && tensor->device_type != HALOKERN_CUDA)
    refuse(name, " has the unknown device_type ", tensor->device_type);
  const Dims shape = dims(name, tensor->rank, tensor->shape);
  return {tensor->data, static_cast<DType>(tensor->dtype), shape,
          tensor->strides != nullptr ? dims(name, tensor->rank, tensor->strides)
                                     : contiguous_strides(shape),
          Device{static_cast<DeviceType>(tensor->device_type), tensor->device_index}};
}

std::optional<TensorView> optional_view(const char* name, const halokern_tensor* tensor) {
  return tensor != nullptr ? std::optional(view(name, tensor)) : std::nullopt;
}

MaskView mask_view(const char* name, const halokern_mask* mask) {
  require(name, mask);
  return {mask->data, mask->bytes, view("the mask's like", mask->like)};
}

void check_list(const char* name, std::size_t count, const void* values, std::size_t most) {
  if (count > most) refuse(name, " has too many values");
  if (count > 0) require(name, values);
}

std::vector<Interval> intervals(const char* name, std::size_t count, const double* ends) {
  check_list(name, count, ends, 2 * kMaxRank);
  if (count % 2 != 0) refuse(name, " must have a stop for each start");
  std::vector<Interval> result;
  for (std::size_t i = 0; i < count; i += 2) result.push_back({ends[i], ends[i + 1]});
  return result;
}

void read_fields(const char* name, const void* given, void* known, std::size_t size) {
  if (given == nullptr) return;
  std::size_t given_size = 0;
  std::memcpy(&given_size, given, sizeof given_size);
  if (given_size == 0 || given_size % sizeof given_size != 0)
    refuse(name, " has the struct_size ", given_size, "; start from its DEFAULTS macro");
  if (given_size > size) {
    refuse(name, " has the struct_size ", given_size, ", but this release knows ", size,
           " bytes of it; the program may need a later one");
  }
  std::memcpy(known, given, given_size);
}

ParallelFor on_callers_pool(RunTasks run, void* pool) {
  if (run == nullptr) return {};
  using Task = std::function<void(int)>;
  return [run, pool](int count, const Task& task) {
    auto run_one = [](void* closure, int index) { (*static_cast<const Task*>(closure))(index); };
    run(pool, count, run_one, const_cast<Task*>(&task));
  };
}

Execution::Execution(const halokern_execution* execution)
    : given_(read(execution, HALOKERN_EXECUTION_DEFAULTS, "execution")) {
  context_.stream = given_.stream;
  context_.scratch = {given_.scratch, given_.scratch_bytes};
  context_.threads = given_.threads;
  context_.parallel_for = on_callers_pool(given_.parallel_for, given_.user_data);
  if (given_.allocate != nullptr) {
    context_.allocate = [this](std::size_t bytes) {
      return given_.allocate(given_.user_data, bytes);
    };
  }
  if (given_.dry_run_scratch_bytes != nullptr) {
    dry_run_ = {given_.dry_run_loads_kernels != 0, *given_.dry_run_scratch_bytes};
    context_.dry_run = &dry_run_;
  }
}

Execution::~Execution() {
  if (context_.dry_run != nullptr) *given_.dry_run_scratch_bytes = dry_run_.scratch_bytes;
}

}  // namespace halokern::detail::c

const char* halokern_last_error() { return halokern::detail::c::last_error.data(); }
