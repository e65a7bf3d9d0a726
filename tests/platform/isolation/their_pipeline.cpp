// Compiles a pipeline with Halide's stock runtime, as another part of a user's program might.
// Usage: <program> OBJECT
#include <Halide.h>

int main(int /*argc*/, char** argv) {
  using namespace Halide;
  const Var x;
  Func squares, sums;
  squares(x) = x * x;
  sums(x) = squares(x) + squares(x + 1);
  squares.compute_root();  // on the heap
  sums.parallel(x);
  sums.compile_to_object(argv[1], {}, "their_pipeline", get_host_target());
  return 0;
}
