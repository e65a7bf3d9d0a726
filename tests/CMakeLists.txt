# docs/guarantees.md says what these tests prove.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
include(GoogleTest)
halokern_require_googletest()
halokern_require_header(halokern_dlpack dlpack/dlpack.h libdlpack-dev)
find_package(CUDAToolkit QUIET)

# The references and the tensors that the tests share with the benchmark.
file(GLOB references CONFIGURE_DEPENDS reference/*.cpp)
add_library(halokern_support STATIC ${references} support/any_norm.cpp support/memory.cpp support/tensor.cpp)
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

add_library(halokern_fixture STATIC support/backend_test.cpp)
target_link_libraries(halokern_fixture PUBLIC halokern_support GTest::gtest_main)
# These take longer to compile than to run.
target_compile_options(halokern_fixture PUBLIC -O1)

function(halokern_add_tests program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE halokern_fixture)
  # These measure or fill the GPU's memory, which all processes share.
  set(alone "*AMillion*/cuda:*AFullDevice*")
  set(discovery ${program} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
  gtest_discover_tests(${discovery} TEST_FILTER "-${alone}")
  gtest_discover_tests(${discovery} TEST_FILTER "${alone}" PROPERTIES RUN_SERIAL ON)
endfunction()

file(GLOB trials CONFIGURE_DEPENDS operators/property/*.cpp)
add_library(halokern_trials STATIC ${trials})
target_link_libraries(halokern_trials PUBLIC halokern_support)
target_compile_options(halokern_trials PRIVATE -O1)

set(stress operators/limits_test.cpp operators/property_test.cpp
           platform/heap.cpp platform/memory_test.cpp platform/quota_test.cpp platform/threads_test.cpp)
halokern_add_tests(halokern_stress_tests ${stress})
target_link_libraries(halokern_stress_tests PRIVATE halokern_trials)
target_link_options(halokern_stress_tests PRIVATE LINKER:--wrap=malloc,--wrap=aligned_alloc)
# A build declares only the entry points that it has.
if(cuda IN_LIST HALOKERN_TARGETS AND HALOKERN_TYPES STREQUAL halokern_all_types)
  target_sources(halokern_stress_tests PRIVATE operators/direct_test.cpp)
endif()

halokern_add_tests(halokern_trace_tests planning/trace_test.cpp)
target_link_libraries(halokern_trace_tests PRIVATE halokern_timing)

file(GLOB others CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     build/*_test.cpp operators/*_test.cpp planning/*_test.cpp)
list(REMOVE_ITEM others ${stress} operators/direct_test.cpp planning/trace_test.cpp)
halokern_add_tests(halokern_tests ${others} platform/cuda_test.cpp)
target_link_libraries(halokern_tests PRIVATE halokern_timing halokern_dlpack)
set(is_default false)
if(HALOKERN_TYPES STREQUAL halokern_all_types AND HALOKERN_TARGETS STREQUAL "baseline;avx2;avx512;cuda"
   AND NOT HALOKERN_TUNING_TABLE AND NOT HALOKERN_RATES)
  set(is_default true)
endif()
target_compile_definitions(halokern_tests PRIVATE
  HALOKERN_TESTS="${CMAKE_CURRENT_SOURCE_DIR}" HALOKERN_IS_DEFAULT_BUILD=${is_default})

add_test(NAME OldestCard COMMAND halokern_tests --gtest_filter=*Activations.EveryInput*cuda)
set_tests_properties(OldestCard PROPERTIES
  ENVIRONMENT HALOKERN_CUDA_TARGET=sm_75 SKIP_REGULAR_EXPRESSION "no GPU")

add_test(NAME Demo COMMAND fit_picture)
set_tests_properties(Demo PROPERTIES PASS_REGULAR_EXPRESSION "step   1  loss 0.693.*step 200  loss 0.5.*Wrote")

# Every build compiles the fuzzers, but only Clang's can link them.
foreach(subject IN ITEMS arguments trace_lines)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    add_executable(halokern_fuzz_${subject} fuzz/${subject}.cpp)
    target_link_options(halokern_fuzz_${subject} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(halokern_fuzz_${subject} OBJECT fuzz/${subject}.cpp)
  endif()
endforeach()
target_link_libraries(halokern_fuzz_arguments PRIVATE halokern_trials)
target_link_libraries(halokern_fuzz_trace_lines PRIVATE halokern_timing)

add_subdirectory(platform)
# These need this build's own kernel compilers.
if(NOT HALOKERN_HOST_BUILD)
  add_subdirectory(build)
  add_subdirectory(packaging)
endif()
