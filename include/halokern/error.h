#pragma once

#include <stdexcept>
#include <string>

namespace halokern {

// Later releases may add codes.
enum class ErrorCode {
  InvalidArgument,  // an option, a pointer or a stride
  ShapeMismatch,
  TypeMismatch,
  DeviceMismatch,
  Overlap,            // an output shares memory that it may not share
  LimitExceeded,      // a rank or a size
  OutOfRange,         // an element's value, when checking was asked for
  ScratchTooSmall,    // the context's scratch memory
  OutOfMemory,        // scratch memory that the library tried to allocate
  DeviceUnavailable,  // no driver, or no such device
  NotBuilt,           // the build left out this type or device
  Driver,             // the CUDA driver reported a failure
};

// What every function throws. A bad call throws before it writes anything.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace halokern
