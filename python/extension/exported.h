#pragma once

// For a function that the Python package calls through ctypes. CMakeLists.txt lists them too.
#define HALOKERN_EXPORTED extern "C" __attribute__((visibility("default")))
