// Kernels that the tuner's tests plant in a bundle.
#include <unistd.h>

#include <csignal>

extern "C" {
int idle(void** /*arguments*/) { return 0; }
int crashing(void** /*arguments*/) { return std::raise(SIGSEGV); }
int hanging(void** /*arguments*/) { return pause(); }
}
