#include "shortcut.h"

#include <dlfcn.h>

namespace halokern::torch::shortcut {
namespace {

struct Internals {
  Host host;
  void* library;
  PyObject* (*wrap)(Handle);
  bool (*is_profiling)();
} internals;

template <class Function>
bool bind(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(internals.library, name));
  return function != nullptr;
}

PyObject* shared(PyObject* object) {
  Py_IncRef(object);
  return object;
}

template <class T>
T* member(void* object, std::ptrdiff_t offset) {
  return reinterpret_cast<T*>(static_cast<char*>(object) + offset);
}

}  // namespace

bool open(const Host& host) {
  internals.host = host;
  internals.library = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
  return internals.library != nullptr && dlsym(internals.library, kThreadKeys) != nullptr &&
         bind(internals.wrap, kWrap) && bind(internals.is_profiling, kHasCallbacks);
}

bool is_unobserved() {
  thread_local const auto* const toggled =
      static_cast<const std::uint64_t*>(dlsym(internals.library, kThreadKeys));
  return (*toggled & ~internals.host.thread_keys) == 0 && !internals.is_profiling();
}

bool is_none(PyObject* object) { return object == internals.host.none; }

PyObject* new_none() { return shared(internals.host.none); }

PyObject* is_plain(PyObject* /*self*/, PyObject* const* arguments, std::ptrdiff_t count) {
  const Host& host = internals.host;
  const std::optional<Tensor> tensor = count == 1 ? borrow(arguments[0]) : std::nullopt;
  if (!tensor || !is_unobserved() || !tensor->is_float()) return shared(host.no);
  PyObject* level = PyObject_GetAttr(host.forward_ad, host.level_name);
  if (level == nullptr) return nullptr;
  const bool is_forward_mode = PyLong_AsLongLong(level) >= 0;
  Py_DecRef(level);
  return shared(is_forward_mode ? host.no : host.yes);
}

std::optional<Tensor> borrow(PyObject* object) {
  const Host& host = internals.host;
  PyObject* kind = PyObject_Type(object);
  Py_DecRef(kind);
  if (kind != host.tensor_class && kind != host.parameter_class) return std::nullopt;
  Handle handle = member<char>(object, host.tensor_offset);
  const std::uint64_t keys = *member<std::uint64_t>(*member<void*>(handle, 0), host.keys_offset);
  return (keys & ~host.tensor_keys) == 0 ? std::optional(Tensor::borrow(handle)) : std::nullopt;
}

PyObject* wrap(std::span<const Tensor> tensors) {
  if (tensors.size() < 2) return tensors.empty() ? new_none() : internals.wrap(tensors[0].handle());
  PyObject* tuple = PyTuple_New(std::ssize(tensors));
  for (std::ptrdiff_t i = 0; tuple != nullptr && i < std::ssize(tensors); ++i)
    PyTuple_SetItem(tuple, i, internals.wrap(tensors[i].handle()));
  return tuple;
}

PyObject* raise(const Error& error) {
  PyObject* kind = PyTuple_GetItem(internals.host.errors, detail::c::status_of(error));
  PyErr_SetString(kind, message_of(error).c_str());
  return nullptr;
}

PyObject* dispatch(PyObject* op, PyObject* const* arguments, std::ptrdiff_t count) {
  PyErr_Clear();
  const PyReference tuple = py_tuple(arguments, count);
  return tuple ? PyObject_Call(op, tuple.get(), nullptr) : nullptr;
}

}  // namespace halokern::torch::shortcut
