set(CMAKE_CXX_STANDARD 20)
halokern_require_googletest()
find_package(CUDAToolkit QUIET)

# The references and the tensors that the tests share with the benchmark.
add_library(halokern_support STATIC
  reference/activations.cpp reference/interpolate.cpp reference/logits.cpp reference/losses.cpp
  reference/numbers.cpp reference/onnx_resize.cpp reference/pictures.cpp reference/separable.cpp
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

halokern_require_header(halokern_dlpack dlpack/dlpack.h libdlpack-dev)
add_executable(halokern_tests
  activations_test.cpp backend_test.cpp c_api_test.cpp context_test.cpp conventions_test.cpp cuda_test.cpp
  interpolate_extremes_test.cpp interpolate_kernels_test.cpp interpolate_plans_test.cpp interpolate_test.cpp
  large_test.cpp logits_test.cpp losses_test.cpp mask_test.cpp pictures_test.cpp
  recorded_choices_test.cpp repack_test.cpp rrelu_test.cpp traffic_test.cpp tuning_table_test.cpp views_test.cpp)
target_link_libraries(halokern_tests PRIVATE halokern_timing halokern_dlpack GTest::gtest_main)
set_source_files_properties(tuning_table_test.cpp PROPERTIES
  COMPILE_DEFINITIONS HALOKERN_STORED="${CMAKE_CURRENT_SOURCE_DIR}/stored")
set(is_default false)
if(HALOKERN_TYPES STREQUAL halokern_all_types AND HALOKERN_TARGETS STREQUAL "baseline;avx2;avx512;cuda"
   AND NOT HALOKERN_TUNING_TABLE)
  set(is_default true)
endif()
set_source_files_properties(recorded_choices_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "HALOKERN_RECORDS=\"${CMAKE_CURRENT_SOURCE_DIR}/recorded_choices\";HALOKERN_IS_DEFAULT_BUILD=${is_default}")

include(GoogleTest)
gtest_discover_tests(halokern_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

add_test(NAME OldestCard COMMAND halokern_tests --gtest_filter=*Activations.EveryInput*cuda)
set_tests_properties(OldestCard PROPERTIES
  ENVIRONMENT HALOKERN_CUDA_TARGET=sm_75 SKIP_REGULAR_EXPRESSION "no GPU")

find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(cuda IN_LIST HALOKERN_TARGETS)
  add_test(NAME GeneratedCode
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_generated_code.py"
            "${HALOKERN_GENERATED}" "${CUDAToolkit_BIN_DIR}/ptxas")
endif()

add_library(halokern_bad_candidate MODULE bad_candidate.cpp)
add_test(NAME Tuner
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/tuner_test.py" "${PROJECT_BINARY_DIR}"
          $<TARGET_FILE:halokern_bad_candidate>)
add_test(NAME TablesInTheBuild
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/tables_test.py" "${PROJECT_BINARY_DIR}")

add_test(NAME VariantCache
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/cache_test.py" "${PROJECT_BINARY_DIR}")

add_test(NAME Demo COMMAND fit_picture)
set_tests_properties(Demo PROPERTIES PASS_REGULAR_EXPRESSION "step   1  loss 0.693.*step 200  loss 0.5.*Wrote")

add_subdirectory(integration)
