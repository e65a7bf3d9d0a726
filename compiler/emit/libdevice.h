// Halide links all of CUDA's maths library into each kernel, and LLVM takes longer to read and
// drop it than to compile most kernels. Few of ours call it.
#pragma once

#include <string>

namespace halokern::gen {

// For the rest of this process. It does nothing with a Halide that hides its modules.
void leave_out_libdevice();
// Whether PTX that was compiled without the library needs it after all.
bool calls_libdevice(const std::string& ptx);

}  // namespace halokern::gen
