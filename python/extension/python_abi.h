// The part of Python's stable ABI, as of 3.10, that the extension uses. The interpreter that loads
// the extension defines it, so the extension builds without Python's headers.
#pragma once

#include <cstddef>
#include <memory>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

struct PyObject;
using PyFastFunction = PyObject* (*)(PyObject* self, PyObject* const* arguments,
                                     std::ptrdiff_t count);
struct PyMethodDef {
  const char* name;
  PyFastFunction function;
  int flags;
  const char* documentation;
};
inline constexpr int kPyFastCall = 0x80;

PyObject* PyCFunction_NewEx(PyMethodDef*, PyObject* self, PyObject* module);
PyObject* PyObject_Call(PyObject* function, PyObject* arguments, PyObject* keywords);
PyObject* PyObject_GetItem(PyObject*, PyObject* key);
PyObject* PyDict_New();
int PyDict_SetItem(PyObject*, PyObject* key, PyObject* value);
PyObject* PyLong_FromVoidPtr(void*);
PyObject* PyObject_GetAttr(PyObject*, PyObject* name);
PyObject* PyObject_Type(PyObject*);
int PyObject_IsTrue(PyObject*);
double PyFloat_AsDouble(PyObject*);
long long PyLong_AsLongLong(PyObject*);
PyObject* PySequence_Tuple(PyObject*);
PyObject* PyTuple_New(std::ptrdiff_t size);
std::ptrdiff_t PyTuple_Size(PyObject*);
PyObject* PyTuple_GetItem(PyObject*, std::ptrdiff_t index);
int PyTuple_SetItem(PyObject*, std::ptrdiff_t index, PyObject* stolen);
void Py_IncRef(PyObject*);
void Py_DecRef(PyObject*);
PyObject* PyErr_Occurred();
void PyErr_Clear();
void PyErr_SetString(PyObject* type, const char* message);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void*);
}
// NOLINTEND(readability-identifier-naming)

struct PyRelease {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using PyReference = std::unique_ptr<PyObject, PyRelease>;

inline PyReference py_tuple(PyObject* const* items, std::ptrdiff_t count) {
  PyReference tuple(PyTuple_New(count));
  for (std::ptrdiff_t i = 0; tuple && i < count; ++i) {
    Py_IncRef(items[i]);
    PyTuple_SetItem(tuple.get(), i, items[i]);
  }
  return tuple;
}
