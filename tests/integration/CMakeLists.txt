# The tests of linking, isolation and stress. docs/guarantees.md says what each proves.

add_library(halokern_fixture STATIC ../backend_test.cpp)
target_link_libraries(halokern_fixture PUBLIC halokern_support GTest::gtest_main)
# These take longer to compile than to run.
target_compile_options(halokern_fixture PUBLIC -O1)

function(halokern_add_tests name)
  add_executable(halokern_${name}_tests ${ARGN})
  target_link_libraries(halokern_${name}_tests PRIVATE halokern_fixture)
  # These measure or fill the GPU's memory, which all processes share.
  set(alone "*AMillion*/cuda:*AFullDevice*")
  set(discovery halokern_${name}_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
  gtest_discover_tests(${discovery} TEST_FILTER "-${alone}")
  gtest_discover_tests(${discovery} TEST_FILTER "${alone}" PROPERTIES RUN_SERIAL ON)
endfunction()

add_library(halokern_trials STATIC
  property/operators.cpp property/resizes.cpp property/logits.cpp property/pictures.cpp
  property/real_trial.cpp property/trial.cpp property/wild_trial.cpp)
target_link_libraries(halokern_trials PUBLIC halokern_support)
target_compile_options(halokern_trials PRIVATE -O1)

halokern_add_tests(stress heap.cpp limits_test.cpp memory_test.cpp property_test.cpp
                          quota_test.cpp threads_test.cpp)
target_link_libraries(halokern_stress_tests PRIVATE halokern_trials)
target_link_options(halokern_stress_tests PRIVATE LINKER:--wrap=malloc,--wrap=aligned_alloc)

# A build declares only the entry points that it has.
if(cuda IN_LIST HALOKERN_TARGETS AND HALOKERN_TYPES STREQUAL halokern_all_types)
  target_sources(halokern_stress_tests PRIVATE direct_test.cpp)
endif()

if(cuda IN_LIST HALOKERN_TARGETS)
  # The launcher opens libcuda.so.1, and gets this one since the program has loaded it already.
  add_library(halokern_mock_driver SHARED mock_driver/libcuda.cpp)
  target_link_libraries(halokern_mock_driver PRIVATE halokern_internal)
  set_target_properties(halokern_mock_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock_driver)
  halokern_add_tests(device mock_driver/devices_test.cpp)
  target_link_libraries(halokern_device_tests PRIVATE halokern_mock_driver)
endif()

halokern_add_tests(trace trace_test.cpp)
target_link_libraries(halokern_trace_tests PRIVATE halokern_timing)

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

# What follows needs this build's own kernel compilers.
if(HALOKERN_HOST_BUILD)
  return()
endif()

add_executable(halokern_lifetimes lifetimes.cpp "${PROJECT_SOURCE_DIR}/runtime/cpu/workspace.cpp")
target_link_libraries(halokern_lifetimes PRIVATE halokern::halokern halokern_internal)
target_compile_options(halokern_lifetimes PRIVATE -O0 -fsanitize=address)
target_link_options(halokern_lifetimes PRIVATE -fsanitize=address)
add_test(NAME Lifetimes COMMAND halokern_lifetimes)
set_tests_properties(Lifetimes PROPERTIES FAIL_REGULAR_EXPRESSION "wrong;Sanitizer"
  PASS_REGULAR_EXPRESSION "key's destructor works.*exit handler works, a static's destructor works")

add_executable(halokern_their_compiler isolation/their_pipeline.cpp)
target_link_libraries(halokern_their_compiler PRIVATE Halide::Halide)
target_compile_options(halokern_their_compiler PRIVATE -O0)
add_custom_command(OUTPUT their_pipeline.o COMMAND halokern_their_compiler their_pipeline.o
                   DEPENDS halokern_their_compiler)

add_library(halokern_plugin MODULE isolation/plugin.cpp)
target_link_libraries(halokern_plugin PRIVATE halokern::activations)
target_link_options(halokern_plugin PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

halokern_add_tests(neighbour isolation/neighbours_test.cpp their_pipeline.o)
target_link_libraries(halokern_neighbour_tests PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(halokern_neighbour_tests PRIVATE
  HALOKERN_PLUGIN="$<TARGET_FILE:halokern_plugin>")
add_dependencies(halokern_neighbour_tests halokern_plugin)

# The scripts build these as a user would. Here they meet the project's warnings and linter.
foreach(program IN ITEMS one_operator what_is_built)
  add_library(halokern_${program} OBJECT consumer/${program}.cpp)
  target_link_libraries(halokern_${program} PRIVATE halokern::halokern)
endforeach()

function(halokern_add_script_test name script)
  add_test(NAME ${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${PROJECT_BINARY_DIR}" ${ARGN})
  cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION
    "CXX=set:${CMAKE_CXX_COMPILER};CC=set:${CMAKE_C_COMPILER};PATH=path_list_prepend:${cmake_folder}")
endfunction()
halokern_add_script_test(InstalledPackage installed_package_test.sh)
halokern_add_script_test(Subdirectory embedding_test.sh quick)
