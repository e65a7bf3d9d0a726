// halokern only views memory, so a program brings its own tensors. These are the plainest.
#pragma once

#include <halokern/halokern.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#ifdef WITH_CUDA_RUNTIME
#include <cuda_runtime_api.h>
#endif

class FloatTensor : public halokern::TensorView {
 public:
  static halokern::Device best_device() {
#ifdef WITH_CUDA_RUNTIME
    if (halokern::cuda_device_count() > 0) return halokern::Device::cuda(0);
#endif
    return halokern::Device::cpu();
  }

  FloatTensor(const halokern::Dims& shape, halokern::Device device)
      : FloatTensor(allocate(shape, device), shape, device) {}

  void write(const std::vector<float>& values) const { copy(data(), values.data()); }
  std::vector<float> read() const {
    std::vector<float> values(element_count());
    copy(values.data(), data());
    return values;
  }

 private:
  using Memory = std::shared_ptr<void>;

  FloatTensor(Memory memory, const halokern::Dims& shape, halokern::Device device)
      : TensorView(memory.get(), halokern::DType::F32, shape, device), memory_(std::move(memory)) {}

  static Memory allocate(const halokern::Dims& shape, [[maybe_unused]] halokern::Device device) {
    const size_t count = ConstTensorView(nullptr, halokern::DType::F32, shape).element_count();
#ifdef WITH_CUDA_RUNTIME
    if (device != halokern::Device::cpu()) {
      void* memory = nullptr;
      check(cudaMalloc(&memory, count * sizeof(float)));
      return {memory, cudaFree};
    }
#endif
    return std::make_shared<float[]>(count);
  }

  void copy(void* to, const void* from) const {
    const size_t bytes = element_count() * sizeof(float);
#ifdef WITH_CUDA_RUNTIME
    if (device() != halokern::Device::cpu())
      return check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
#endif
    std::memcpy(to, from, bytes);
  }

#ifdef WITH_CUDA_RUNTIME
  static void check(cudaError_t result) {
    if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
  }
#endif

  Memory memory_;
};
