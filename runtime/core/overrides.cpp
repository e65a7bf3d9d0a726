#include "runtime/core/overrides.h"

#include <utility>

namespace halokern::detail {
namespace {
thread_local const Overrides* innermost = nullptr;
}

ScopedOverrides::ScopedOverrides(Overrides overrides)
    : overrides_(std::move(overrides)), outer_(std::exchange(innermost, &overrides_)) {}

ScopedOverrides::~ScopedOverrides() { innermost = outer_; }

const Overrides* ScopedOverrides::current() { return innermost; }

}  // namespace halokern::detail
