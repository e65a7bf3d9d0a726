// Turns a typed function into a kernel of PyTorch's dispatcher.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "runtime/c/boundary.h"
#include "tensor.h"

namespace halokern::torch {

// Each of these takes over what the slot owns.
template <class T>
struct Unbox {
  static T from(Slot slot) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(slot);
    } else {
      T value;
      std::memcpy(&value, &slot, sizeof value);
      return value;
    }
  }
};

template <>
struct Unbox<Tensor> {
  static Tensor from(Slot slot) { return Tensor(Unbox<Handle>::from(slot)); }
};

template <class T>
struct Unbox<std::optional<T>> {
  static std::optional<T> from(Slot slot) {
    const std::unique_ptr<Slot> inner(static_cast<Slot*>(Unbox<Handle>::from(slot)));
    return inner ? std::optional(Unbox<T>::from(*inner)) : std::nullopt;
  }
};

template <class T>
struct Unbox<std::vector<T>> {
  static std::vector<T> from(Slot slot) {
    const std::unique_ptr<void, Status (*)(Handle)> list(Unbox<Handle>::from(slot),
                                                         abi().delete_list);
    size_t size = 0;
    check(abi().list_size(list.get(), &size), "read a list");
    std::vector<T> items(size);
    for (size_t i = 0; i < size; ++i) {
      check(abi().list_item(list.get(), i, &slot), "read a list");
      items[i] = Unbox<T>::from(slot);
    }
    return items;
  }
};

template <class Result, class... Parameters, size_t... Index>
void call_boxed(Result (*function)(Parameters...), Slot* stack,
                std::index_sequence<Index...> /*indices*/) {
  Result results = function(Unbox<std::decay_t<Parameters>>::from(stack[Index])...);
  for (Tensor& result : results) *stack++ = reinterpret_cast<Slot>(result.release());
}

template <class Result, class... Parameters>
void call_boxed(Result (*function)(Parameters...), Slot* stack) {
  call_boxed(function, stack, std::index_sequence_for<Parameters...>());
}

inline std::string message_of(const Error& error) {
  return std::string("halokern: ") + error.what();
}

// The dispatcher makes a RuntimeError of every exception. This lets the package give it its type.
inline thread_local halokern_status last_status = HALOKERN_OK;

template <auto Function>
void boxed(Slot* stack, std::uint64_t /*arguments*/, std::uint64_t /*results*/) try {
  call_boxed(Function, stack);
} catch (const Error& error) {
  last_status = detail::c::status_of(error);
  throw Error(error.code(), message_of(error));
}

}  // namespace halokern::torch
