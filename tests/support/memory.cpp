#include "tests/support/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <stdexcept>

namespace halokern::support {

std::string hardware_name(Device device) {
  if (device.type == DeviceType::Cuda) return gpu::name();
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown CPU";
}

Memory::Memory(Device device, size_t bytes, bool at_end) : device_(device), size_(bytes) {
  if (device.type == DeviceType::Cuda) {
    owner_ = gpu::allocate(std::max<size_t>(bytes, 1));
    data_ = static_cast<std::byte*>(owner_.get());
    return;
  }
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t inside = (bytes + page - 1) / page * page;
  const size_t total = inside + 2 * page;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw std::runtime_error("out of memory for " + std::to_string(bytes) + " bytes");
  owner_.reset(mapping, [total](void* address) { munmap(address, total); });
  std::byte* first = static_cast<std::byte*>(mapping) + page;
  if (mprotect(first, inside, PROT_READ | PROT_WRITE) != 0) {
    throw std::runtime_error("out of memory for " + std::to_string(bytes) + " bytes");
  }
  data_ = at_end ? first + (inside - bytes) : first;
}

void Memory::write(size_t offset, const void* from, size_t bytes) const {
  if (bytes == 0) return;
  device_.type == DeviceType::Cuda ? gpu::copy(data_ + offset, from, bytes)
                                   : static_cast<void>(std::memcpy(data_ + offset, from, bytes));
}

void Memory::read(size_t offset, void* to, size_t bytes) const {
  if (bytes == 0) return;
  device_.type == DeviceType::Cuda ? gpu::copy(to, data_ + offset, bytes)
                                   : static_cast<void>(std::memcpy(to, data_ + offset, bytes));
}

void Memory::fill(std::byte value) const {
  device_.type == DeviceType::Cuda ? gpu::fill(data_, static_cast<int>(value), size_)
                                   : static_cast<void>(std::fill_n(data_, size_, value));
}

void Memory::repeat(size_t period) const {
  for (size_t done = period; done < size_; done *= 2)
    write(done, data_, std::min(done, size_ - done));
}

}  // namespace halokern::support
