# The Python package's library: the C API and the PyTorch extension.
# Building it needs neither Python nor PyTorch.

file(GLOB sources CONFIGURE_DEPENDS extension/*.cpp)
add_library(halokern_torch MODULE ${sources} "${HALOKERN_GENERATED}/glue/torch_operators.cpp")
target_link_libraries(halokern_torch PRIVATE halokern_internal Halide::Runtime ${CMAKE_DL_LIBS})
halokern_export_c_api(halokern_torch
  halokern_checked_binary_cross_entropy halokern_checked_cross_entropy halokern_current_device
  halokern_load_kernels halokern_open_device halokern_open_shortcuts halokern_order_streams
  halokern_redirecting_call halokern_register halokern_schema halokern_shortcut
  halokern_take_status halokern_wait_for_stream)
target_link_options(halokern_torch PRIVATE LINKER:-Bsymbolic)  # a program may hold another copy
set_target_properties(halokern_torch PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS halokern_torch LIBRARY DESTINATION halokern COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY "${HALOKERN_GENERATED}/python/" DESTINATION halokern/_generated
        COMPONENT python EXCLUDE_FROM_ALL FILES_MATCHING PATTERN *.py)
install(FILES "${HALOKERN_LIBDEFLATE}/COPYING" DESTINATION halokern RENAME libdeflate-LICENSE.txt
        COMPONENT python EXCLUDE_FROM_ALL)

if(HALOKERN_BUILD_TESTS)
  # An importable package in the build tree, whose sources are links.
  set(package "${CMAKE_CURRENT_BINARY_DIR}/halokern")
  set_target_properties(halokern_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(GLOB stale "${package}/*.py" "${package}/_*")
  file(GLOB sources CONFIGURE_DEPENDS halokern/*.py halokern/py.typed halokern/_[a-z]*)
  file(REMOVE_RECURSE ${stale} "${package}/py.typed")
  file(MAKE_DIRECTORY "${package}")
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()
  file(CREATE_LINK "${HALOKERN_GENERATED}/python" "${package}/_generated" SYMBOLIC)

  # Lets pytest hold the C++ tests' reference against PyTorch.
  add_library(halokern_reference MODULE tests/reference_bridge.cpp)
  target_link_libraries(halokern_reference PRIVATE halokern_support)
  set_target_properties(halokern_reference PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
endif()
