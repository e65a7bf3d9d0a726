// Turns a typed function into a built-in function of Python's, which skips PyTorch's dispatcher.
//
// The dispatcher costs more than a small kernel does. The shortcut takes only what the dispatcher
// would pass straight to the kernel. Everything else goes to the operator in torch.ops, and so does
// a call that PyTorch itself fails, so that it raises its own error.
#pragma once

#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "boxing.h"
#include "python_abi.h"
#include "tensor.h"

namespace halokern::torch::shortcut {

// What halokern/_torch/internals.py has found out about the running Python and PyTorch.
struct Host {
  PyObject *none, *no, *yes, *tensor_class, *parameter_class;
  PyObject *forward_ad, *level_name;  // the module, and "_current_level"
  PyObject* errors;                   // a tuple of their classes, by status
  std::ptrdiff_t tensor_offset;       // of the at::Tensor in a torch.Tensor
  std::ptrdiff_t keys_offset;         // of the dispatch keys in a TensorImpl
  std::uint64_t tensor_keys;          // those that a strided tensor on the CPU or CUDA may have
  std::uint64_t thread_keys;          // those that a thread may have toggled
};
// False if this PyTorch lacks something that the shortcut needs beyond the stable ABI.
bool open(const Host& host);

// False while a mode, a transform, a tracer or the profiler watches this thread's operators.
bool is_unobserved();
bool is_none(PyObject* object);
// A built-in function: whether its argument is an ordinary float tensor that nothing transforms.
PyObject* is_plain(PyObject* self, PyObject* const* arguments, std::ptrdiff_t count);
// Empty for a subclass, or a tensor with dispatch keys of its own, such as a lazily negated view.
std::optional<Tensor> borrow(PyObject* object);
// None, one tensor, or a tuple.
PyObject* wrap(std::span<const Tensor> tensors);
PyObject* raise(const Error& error);
PyObject* new_none();
PyObject* dispatch(PyObject* op, PyObject* const* arguments, std::ptrdiff_t count);

// Each gives nothing, or sets Python's error, for an argument that the dispatcher must judge.
template <class T>
struct Read {
  static std::optional<T> from(PyObject* object) {
    if (is_none(object) || PyErr_Occurred() != nullptr) return std::nullopt;
    if constexpr (std::is_same_v<T, bool>) return PyObject_IsTrue(object) == 1;
    if constexpr (std::is_same_v<T, double>) return PyFloat_AsDouble(object);
    if constexpr (std::is_same_v<T, std::int64_t>) return PyLong_AsLongLong(object);
  }
};

template <>
struct Read<Tensor> {
  static std::optional<Tensor> from(PyObject* object) { return borrow(object); }
};

template <>
struct Read<std::optional<Tensor>> {
  static std::optional<std::optional<Tensor>> from(PyObject* object) {
    if (is_none(object)) return std::make_optional(std::optional<Tensor>());
    std::optional<Tensor> tensor = borrow(object);
    return tensor ? std::make_optional(std::move(tensor)) : std::nullopt;
  }
};

template <class T>
struct Read<std::vector<T>> {
  static std::optional<std::vector<T>> from(PyObject* object) {
    if (PyErr_Occurred() != nullptr) return std::nullopt;
    const PyReference tuple(PySequence_Tuple(object));
    if (!tuple) return std::nullopt;
    const std::ptrdiff_t size = PyTuple_Size(tuple.get());
    std::vector<T> items(size);
    for (std::ptrdiff_t i = 0; i < size; ++i) {
      const std::optional<T> item = Read<T>::from(PyTuple_GetItem(tuple.get(), i));
      if (!item) return std::nullopt;
      items[i] = *item;
    }
    return items;
  }
};

// Null if the dispatcher must make the call.
template <class Result, class... Parameters, size_t... Index>
PyObject* try_call(Result (*function)(Parameters...), PyObject* const* arguments,
                   std::index_sequence<Index...> /*indices*/) {
  const std::tuple values{Read<std::decay_t<Parameters>>::from(arguments[Index])...};
  if (!(std::get<Index>(values) && ...) || PyErr_Occurred() != nullptr) return nullptr;
  auto run = [&] {
    const std::unique_ptr<void, void (*)(void*)> unlocked(PyEval_SaveThread(),
                                                          PyEval_RestoreThread);
    return function(*std::get<Index>(values)...);
  };
  return wrap(run());
}

template <class Result, class... Parameters>
PyObject* try_call(Result (*function)(Parameters...), PyObject* const* arguments,
                   std::ptrdiff_t count) {
  if (count != sizeof...(Parameters) || !is_unobserved()) return nullptr;
  return try_call(function, arguments, std::index_sequence_for<Parameters...>());
}

template <auto Function>
PyObject* call(PyObject* op, PyObject* const* arguments, std::ptrdiff_t count) {
  try {
    if (PyObject* result = try_call(Function, arguments, count)) return result;
  } catch (const Error& error) {
    return raise(error);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the dispatcher meets it again
  }
  return dispatch(op, arguments, count);
}

}  // namespace halokern::torch::shortcut
