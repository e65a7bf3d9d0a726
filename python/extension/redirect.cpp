// What a built-in function of PyTorch's calls while it is redirected; see
// _torch/switch/redirects.py.
#include <cstdint>

#include "exported.h"
#include "python_abi.h"

namespace {

// From the address of each built-in function to what serves it.
PyObject* targets = nullptr;

PyObject* call_target(PyObject* builtin, PyObject* const* arguments, std::size_t flagged_count,
                      PyObject* names) {
  const auto count = static_cast<std::ptrdiff_t>(flagged_count & PTRDIFF_MAX);
  const PyReference address(PyLong_FromVoidPtr(builtin)), positional(py_tuple(arguments, count)),
      keywords(PyDict_New());
  if (!address || !positional || !keywords) return nullptr;
  for (std::ptrdiff_t i = 0; names != nullptr && i < PyTuple_Size(names); ++i) {
    if (PyDict_SetItem(keywords.get(), PyTuple_GetItem(names, i), arguments[count + i]) != 0)
      return nullptr;
  }
  const PyReference target(PyObject_GetItem(targets, address.get()));
  return target ? PyObject_Call(target.get(), positional.get(), keywords.get()) : nullptr;
}

}  // namespace

// Gives a vectorcall function, which looks its callable up in this dictionary.
HALOKERN_EXPORTED void* halokern_redirecting_call(PyObject* dictionary) {
  Py_IncRef(targets = dictionary);
  return reinterpret_cast<void*>(call_target);
}
