#include "runtime/core/arguments.h"

#include <stdexcept>

#include "runtime/core/text.h"

namespace halokern::detail {

Scalars::Scalars(DType type, const Options& options)
    : options_(options), is_wide_(compute_type(type) == DType::F64) {
  for (int i = 0; i < options.size(); ++i) narrow_[i] = static_cast<float>(options[i].value);
}

const void* Scalars::address_of(std::string_view name) const {
  for (int i = 0; i < options_.size(); ++i) {
    if (options_[i].name != name) continue;
    return is_wide_ ? static_cast<const void*>(&options_[i].value) : &narrow_[i];
  }
  throw std::logic_error(concat("the wrapper gave the kernel no option named ", name));
}

}  // namespace halokern::detail
