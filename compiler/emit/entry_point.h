// Every variant has one signature, `int symbol(void** addresses)`, so that one table holds them
// all.
#pragma once

#include <Halide.h>

namespace halokern::gen {

// The same function, which takes the address of each argument. Halide's own wrapper of this kind
// copies them all once more, and those wrappers would add a megabyte to the libraries.
Halide::Internal::LoweredFunc taking_addresses(const Halide::Internal::LoweredFunc& function);

}  // namespace halokern::gen
