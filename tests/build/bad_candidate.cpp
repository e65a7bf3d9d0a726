// Kernels that the tuner's tests plant in a bundle.
#include <unistd.h>

#include <csignal>

extern "C" {
int idle_argv(void** /*arguments*/) { return 0; }
int crashing_argv(void** /*arguments*/) { return std::raise(SIGSEGV); }
int hanging_argv(void** /*arguments*/) { return pause(); }
}
