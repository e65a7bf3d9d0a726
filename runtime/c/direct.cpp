#include "runtime/c/direct.h"

#include "runtime/c/boundary.h"
#include "runtime/core/checks.h"
#include "runtime/core/chunks.h"

namespace halokern::detail::direct {
namespace {

constexpr int kRank = 3;
constexpr size_t kMostInputs = 5, kMostOutputs = 2;

halide_type_t halide_type_of(DType type) {
  const halide_type_code_t code = type == DType::BF16 ? halide_type_bfloat
                                  : is_float(type)    ? halide_type_float
                                                      : halide_type_int;
  return {code, static_cast<std::uint8_t>(8 * size_of(type))};
}

// A buffer argument once it is checked. One that is absent has no view.
struct Tensor {
  Operand operand() const { return {name, view}; }

  const char* name = "";
  std::optional<ConstTensorView> view;
  Dims mins;
  Buffer buffer;
};

void read(const Call& call, const Argument& argument, Device device, Tensor& tensor) {
  tensor.name = argument.name;
  const auto* given = static_cast<const halide_buffer_t*>(argument.address);
  if (given == nullptr) {
    if (argument.role == Role::Factor || argument.role == Role::State) return;
    call.fail(ErrorCode::InvalidArgument, argument.name, " is null");
  }
  if (given->type != halide_type_of(argument.type))
    call.fail(ErrorCode::TypeMismatch, argument.name, " must be ", argument.type);
  if (given->dimensions < 0 || given->dimensions > kRank) {
    call.fail(ErrorCode::LimitExceeded, argument.name, " may have 0 to ", kRank,
              " dimensions, got ", given->dimensions);
  }
  if (given->dimensions > 0 && given->dim == nullptr)
    call.fail(ErrorCode::InvalidArgument, argument.name, " has a null dim");

  Dims extents, strides;
  int64_t span = 0;
  double count = 1;
  for (int d = 0; d < given->dimensions; ++d) {
    const halide_dimension_t& dimension = given->dim[d];
    if (dimension.extent < 0)
      call.fail(ErrorCode::InvalidArgument, argument.name, " has a negative extent");
    tensor.mins.push_back(dimension.min);
    extents.push_back(dimension.extent);
    strides.push_back(dimension.stride);
    span += std::abs(strides[d]) * std::max<int64_t>(extents[d] - 1, 0);
    count *= std::max(dimension.extent, 1);
    if (span > kMaxKernelIndex || 2 * count > kMaxKernelIndex) {
      call.fail(ErrorCode::LimitExceeded, argument.name, " may have ", kMaxKernelIndex / 2,
                " elements, and span ", kMaxKernelIndex);
    }
  }
  const void* data = call.on_cuda() ? reinterpret_cast<const void*>(given->device) : given->host;
  tensor.view.emplace(data, argument.type, extents, strides, device);
  tensor.buffer.point_at(data);
  for (int d = 0; d < kRank; ++d)
    d < extents.size() ? tensor.buffer.then(extents[d], strides[d]) : tensor.buffer.then(1, 0);
}

void check_region(const Call& call, Role role, const Tensor& tensor, const Tensor& first) {
  if (role == Role::State) {
    if (tensor.view->shape() == Dims{2}) return;
    call.fail(ErrorCode::ShapeMismatch, tensor.name, " must have the extents [2], got ",
              tensor.view->shape());
  }
  check_same_shape(call, tensor.operand(), first.operand());
  if (tensor.mins == first.mins) return;
  call.fail(ErrorCode::ShapeMismatch, tensor.name, " must have the mins of ", first.name, ", ",
            first.mins, ", got ", tensor.mins);
}

void check_and_launch(const char* name, const Variant& variant, const halokern_context& given,
                      std::initializer_list<Argument> list) {
  Context context;
  context.stream = given.stream;
  context.threads = given.threads;
  context.parallel_for = c::on_callers_pool(given.parallel_for, given.pool);
  const Device device = variant.target == Target::cuda ? Device::cuda(given.device) : Device::cpu();
  Call call(name, context, device);

  std::array<Tensor, kMostInputs> in;
  std::array<Tensor, kMostOutputs> out;
  size_t inputs = 0, outputs = 0;
  int segments_per_task = 0;
  Addresses addresses{nullptr, &segments_per_task};
  auto next = addresses.begin() + 2;
  for (const Argument& argument : list) {
    if (argument.role == Role::Scalar) {
      *next++ = argument.address;
      continue;
    }
    Tensor& tensor = argument.role == Role::Output ? out.at(outputs++) : in.at(inputs++);
    read(call, argument, device, tensor);
    if (tensor.view) check_region(call, argument.role, tensor, in[0]);
    // A kernel may load an absent factor before it ignores it. The target has the same type.
    *next++ = (argument.role == Role::Factor && !tensor.view ? in[1] : tensor).buffer.raw();
  }
  call.begin({in[0].operand(), in[1].operand(), in[2].operand(), in[3].operand(), in[4].operand()},
             {out[0].operand(), out[1].operand()}, /*in_place=*/true);

  const int64_t count = in[0].view->element_count();
  if (count == 0) return;
  const Knobs& knobs = variant.knobs;
  segments_per_task = units_per_task(knobs, std::min(in[0].buffer.extent(0), knobs.segment));
  call.share_work(count, knobs);
  const Kernel kernel{name, &variant, 1};
  call.launch({kernel, variant, "any"}, addresses);
}

}  // namespace

int run(const char* name, const Variant& variant, const halokern_context* context,
        std::initializer_list<Argument> arguments) noexcept {
  const halokern_status status = c::guarded(name, [&] {
    check_and_launch(name, variant, context != nullptr ? *context : halokern_context{}, arguments);
  });
  return status == HALOKERN_OK ? 0 : -1;
}

}  // namespace halokern::detail::direct
