// What the generated C entry points call: it checks the buffers, and runs one variant on them.
#pragma once

#include <initializer_list>

#include "halokern/direct.h"
#include "runtime/core/kernel.h"

namespace halokern::detail::direct {

// A factor and the two words of random state may be null.
enum class Role { Input, Factor, State, Output, Scalar };

struct Argument {
  Role role;
  const void* address;  // of a halide_buffer_t, or of a scalar
  const char* name = "";
  DType type = {};
};

template <class T>
Argument scalar(const T& value) {
  return {Role::Scalar, &value};
}

// The arguments are the kernel's after its task size. Returns 0, or -1 after an error.
int run(const char* name, const Variant& variant, const halokern_context* context,
        std::initializer_list<Argument> arguments) noexcept;

}  // namespace halokern::detail::direct
