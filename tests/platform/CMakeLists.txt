# The tests that need a process, a driver or neighbours of their own.

if(cuda IN_LIST HALOKERN_TARGETS)
  # The launcher opens libcuda.so.1, and gets this one since the program has loaded it already.
  add_library(halokern_mock_driver SHARED mock_driver/libcuda.cpp)
  target_link_libraries(halokern_mock_driver PRIVATE halokern_internal)
  set_target_properties(halokern_mock_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock_driver)
  halokern_add_tests(halokern_device_tests mock_driver/devices_test.cpp)
  target_link_libraries(halokern_device_tests PRIVATE halokern_mock_driver)
endif()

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

halokern_add_tests(halokern_neighbour_tests isolation/neighbours_test.cpp their_pipeline.o)
target_link_libraries(halokern_neighbour_tests PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(halokern_neighbour_tests PRIVATE
  HALOKERN_PLUGIN="$<TARGET_FILE:halokern_plugin>")
add_dependencies(halokern_neighbour_tests halokern_plugin)
