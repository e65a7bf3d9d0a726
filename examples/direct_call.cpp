// Calls generated kernels on halide_buffer_t, with no C++ wrapper: on the CPU, and then on CUDA.
#include <halokern/direct/HalideRuntime.h>
#include <halokern/direct/leaky_relu.h>

#include <array>
#include <cstdio>

#ifdef WITH_CUDA_RUNTIME
#include <cuda_runtime_api.h>
#endif

namespace {

using Values = std::array<float, 6>;
constexpr Values kInput = {-2, -1, 0, 1, 2, 3};
constexpr float kSlope = 0.5F;

// Two rows of three. Each dimension has a min, an extent and a stride.
halide_buffer_t two_rows() {
  static std::array<halide_dimension_t, 2> dimensions = {{{0, 3, 1}, {0, 2, 3}}};
  halide_buffer_t buffer{};
  buffer.type = halide_type_of<float>();
  buffer.dimensions = dimensions.size();
  buffer.dim = dimensions.data();
  return buffer;
}

int report(const char* device, int status, const Values& values) {
  if (status != 0) {
    std::fprintf(stderr, "%s\n", halokern_last_error());
    return 1;
  }
  std::printf("%s:", device);
  for (const float value : values) std::printf(" %g", value);
  std::printf("\n");
  return 0;
}

int on_cpu() {
  Values values = kInput;
  halide_buffer_t buffer = two_rows();
  buffer.host = reinterpret_cast<uint8_t*>(values.data());
  return report("cpu", halokern_leaky_relu_f32_cpu(nullptr, &buffer, kSlope, &buffer), values);
}

int on_cuda() {
#ifdef WITH_CUDA_RUNTIME
  void* memory = nullptr;
  if (cudaMalloc(&memory, sizeof kInput) == cudaSuccess) {
    cudaMemcpy(memory, kInput.data(), sizeof kInput, cudaMemcpyHostToDevice);
    halide_buffer_t buffer = two_rows();
    buffer.device = reinterpret_cast<uintptr_t>(memory);
    halokern_context context{};
    context.stream = cudaStreamLegacy;
    const int status = halokern_leaky_relu_f32_cuda(&context, &buffer, kSlope, &buffer);

    Values values{};
    cudaMemcpy(values.data(), memory, sizeof values, cudaMemcpyDeviceToHost);
    cudaFree(memory);
    return report("cuda", status, values);
  }
#endif
  std::puts("cuda: skipped, for want of a GPU or of the CUDA Toolkit");
  return 0;
}

}  // namespace

int main() { return on_cpu() != 0 ? 1 : on_cuda(); }
