# The libraries that users link: a core, one for each family of operators, and a shared one of all.

find_package(Threads REQUIRED)

function(halokern_add_library name)
  add_library(halokern_${name} STATIC ${ARGN})
  add_library(halokern::${name} ALIAS halokern_${name})
  set_target_properties(halokern_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(halokern_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_compile_features(halokern_${name} PUBLIC cxx_std_17)
  target_link_libraries(halokern_${name} PRIVATE $<BUILD_LOCAL_INTERFACE:halokern_internal>
                                                 $<BUILD_LOCAL_INTERFACE:Halide::Runtime>)
  target_compile_options(halokern_${name} PRIVATE -ffunction-sections -fno-semantic-interposition)
endfunction()

function(halokern_add_family family)
  halokern_add_library(${family} ${ARGN})
  halokern_add_kernels(halokern_${family} ${family})
  target_link_libraries(halokern_${family} PUBLIC halokern_core)
endfunction()

halokern_add_library(core
  arguments.cpp call.cpp checks.cpp direct.cpp hooks.cpp numbers.cpp overlap.cpp overrides.cpp pieces.cpp
  repack.cpp tensor.cpp text.cpp trace.cpp
  cpu/hardware.cpp cpu/quota.cpp cpu/thread_pool.cpp cpu/traffic.cpp cpu/workspace.cpp
  c/boundary.cpp c/tensors.cpp cuda/device.cpp cuda/driver.cpp cuda/memory.cpp cuda/modules.cpp cuda/ptx.cpp
  pointwise/blocks.cpp pointwise/map.cpp pointwise/operands.cpp)
halokern_add_kernels(halokern_core core)
target_link_libraries(halokern_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(halokern_core PRIVATE
  "HALOKERN_WITH_CUDA=$<IF:$<IN_LIST:cuda,${HALOKERN_TARGETS}>,true,false>")

set_source_files_properties(c/tensors.cpp PROPERTIES
  COMPILE_DEFINITIONS HALOKERN_VERSION="${PROJECT_VERSION}")

set(activations_sources
  c/mask.cpp c/rrelu.cpp mask.cpp operators/activation.cpp operators/hardtanh.cpp operators/rrelu.cpp)
set(losses_sources
  c/losses.cpp operators/bce.cpp operators/bce_with_logits.cpp operators/loss.cpp pointwise/sum.cpp)
set(resample_sources
  c/interpolate.cpp c/logits.cpp c/pictures.cpp logits/binary_loss.cpp logits/cross_entropy.cpp
  logits/enlargement.cpp logits/labels.cpp logits/operands.cpp logits/overlap.cpp logits/sums.cpp
  operators/interpolate.cpp operators/interpolate_options.cpp
  operators/onnx_attributes.cpp operators/onnx_resize.cpp
  pictures/alpha.cpp pictures/cpu.cpp pictures/cpu_band.cpp pictures/cpu_weights.cpp pictures/cuda.cpp
  pictures/job.cpp pictures/placements.cpp pictures/prepare.cpp
  resample/axis_map.cpp resample/band.cpp resample/by_axis.cpp resample/checks.cpp resample/copy.cpp
  resample/costs.cpp resample/direct.cpp resample/fill.cpp resample/lines.cpp resample/part.cpp
  resample/passes.cpp resample/plans.cpp resample/problem.cpp resample/repacked.cpp resample/run_pass.cpp
  resample/slabs.cpp resample/sliding.cpp resample/sliding_tile.cpp resample/staged.cpp resample/tables.cpp
  resample/tiling.cpp resample/whole_factor.cpp)

add_library(halokern INTERFACE)
add_library(halokern::halokern ALIAS halokern)
add_custom_target(halokern_libraries)
foreach(family IN LISTS HALOKERN_FAMILIES)
  if(NOT DEFINED ${family}_sources)
    message(FATAL_ERROR "HALOKERN_FAMILIES takes activations, losses and resample, not '${family}'")
  endif()
  halokern_add_family(${family} ${${family}_sources})
  target_link_libraries(halokern INTERFACE halokern_${family})
  add_dependencies(halokern_libraries halokern_${family})
endforeach()
if(TARGET halokern_resample)
  set_target_properties(halokern_resample PROPERTIES CXX_STANDARD 20)  # to name kernel arguments
endif()

# Gives a shared library the C API. It exports that and the symbols named here, and nothing else.
function(halokern_export_c_api library)
  set(header "${PROJECT_SOURCE_DIR}/include/halokern/halokern_c.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" declarations)
  string(REGEX MATCHALL " halokern_[a-z0-9_]+\\(" symbols "${declarations}")
  list(TRANSFORM symbols REPLACE "[ (]" "")
  list(APPEND symbols ${ARGN})
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${library}.exports")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @symbols@; local: *; };\n" @ONLY)

  # Nothing refers to these functions, so the linker must be told to take them.
  list(TRANSFORM symbols PREPEND "LINKER:--undefined=")
  target_link_options(${library} PRIVATE ${symbols} "LINKER:--version-script=${script}" LINKER:--gc-sections)
  target_link_libraries(${library} PRIVATE $<BUILD_LOCAL_INTERFACE:halokern::halokern>)
  set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

add_library(halokern_c SHARED c/shared.cpp)
add_library(halokern::c ALIAS halokern_c)
halokern_export_c_api(halokern_c)
target_include_directories(halokern_c PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
set_target_properties(halokern_c PROPERTIES EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0)
if(PROJECT_IS_TOP_LEVEL)
  add_dependencies(halokern_libraries halokern_c)
else()
  set_target_properties(halokern_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
