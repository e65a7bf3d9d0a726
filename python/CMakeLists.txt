# The Python package's library: the C API and the PyTorch extension.
# Building it needs neither Python nor PyTorch.

add_library(halokern_torch MODULE
  extension/activations.cpp extension/cuda.cpp extension/loading.cpp extension/logits.cpp
  extension/operators.cpp extension/range.cpp extension/redirect.cpp extension/resizes.cpp
  extension/shortcut.cpp extension/tensor.cpp extension/torch_abi.cpp)
target_link_libraries(halokern_torch PRIVATE halokern_internal Halide::Runtime ${CMAKE_DL_LIBS})
halokern_export_c_api(halokern_torch
  halokern_activation halokern_checked_binary_cross_entropy halokern_current_device
  halokern_load_kernels halokern_open_device halokern_open_shortcuts halokern_order_streams
  halokern_redirecting_call halokern_register halokern_schema halokern_shortcut
  halokern_wait_for_stream)
target_link_options(halokern_torch PRIVATE LINKER:-Bsymbolic)  # a program may hold another copy
set_target_properties(halokern_torch PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS halokern_torch LIBRARY DESTINATION halokern COMPONENT python EXCLUDE_FROM_ALL)
install(FILES "${HALOKERN_LIBDEFLATE}/COPYING" DESTINATION halokern RENAME libdeflate-LICENSE.txt
        COMPONENT python EXCLUDE_FROM_ALL)

if(HALOKERN_BUILD_TESTS)
  # An importable package in the build tree, whose sources are links.
  set(package "${CMAKE_CURRENT_BINARY_DIR}/halokern")
  set_target_properties(halokern_torch PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(MAKE_DIRECTORY "${package}")
  file(GLOB sources CONFIGURE_DEPENDS halokern/*.py)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()

  # Lets pytest hold the C++ tests' reference against PyTorch.
  add_library(halokern_reference MODULE tests/reference_bridge.cpp)
  target_link_libraries(halokern_reference PRIVATE halokern_support)
  target_compile_features(halokern_reference PRIVATE cxx_std_20)
  set_target_properties(halokern_reference PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
endif()
