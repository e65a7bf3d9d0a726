set(CMAKE_CXX_STANDARD 20)
halokern_require_googletest()
find_package(CUDAToolkit QUIET)

# The references and the tensors that the tests share with the benchmark.
add_library(halokern_support STATIC
  reference/interpolate.cpp reference/losses.cpp reference/numbers.cpp
  support/memory.cpp support/tensor.cpp)
target_link_libraries(halokern_support PUBLIC halokern::halokern halokern_internal Halide::Runtime)
# The references round after each step, as written.
target_compile_options(halokern_support PUBLIC -ffp-contract=off)
if(CUDAToolkit_FOUND)
  target_sources(halokern_support PRIVATE support/gpu.cpp)
  target_link_libraries(halokern_support PUBLIC CUDA::cudart_static)
else()
  message(STATUS "No CUDA Toolkit: the GPU tests will be skipped, and the benchmark has no CUDA")
  target_sources(halokern_support PRIVATE support/no_gpu.cpp)
endif()

add_executable(halokern_tests
  activations_test.cpp backend_test.cpp interpolate_test.cpp losses_test.cpp)
target_link_libraries(halokern_tests PRIVATE halokern_support GTest::gtest_main)
target_compile_options(halokern_tests PRIVATE -O1)

include(GoogleTest)
gtest_discover_tests(halokern_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
