#include "compiler/emit/libdevice.h"

#include <dlfcn.h>

#include <cstring>

namespace halokern::gen {
namespace {

// LLVM bitcode in the data of Halide's library.
struct EmbeddedModule {
  explicit EmbeddedModule(const std::string& name)
      : bytes(find(name)), length(static_cast<int*>(find(name + "_length"))) {}

  static void* find(const std::string& name) {
    return dlsym(RTLD_DEFAULT, ("halide_internal_initmod_" + name).c_str());
  }

  void* bytes;
  int* length;
};

}  // namespace

// Halide's own small module takes its place. That is linked anyway, and its definitions are weak.
void leave_out_libdevice() {
  const EmbeddedModule libdevice("ptx_compute_20_ll"), own("ptx_dev_ll");
  if (libdevice.length == nullptr || own.length == nullptr || *own.length > *libdevice.length)
    return;
  std::memcpy(libdevice.bytes, own.bytes, *own.length);
  *libdevice.length = *own.length;
}

bool calls_libdevice(const std::string& ptx) { return ptx.find("__nv_") != std::string::npos; }

}  // namespace halokern::gen
