# The libraries that users link: a core, and one for each family of operators.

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
  tensor.cpp text.cpp trace.cpp cpu/hardware.cpp cpu/thread_pool.cpp cpu/traffic.cpp
  cuda/device.cpp cuda/driver.cpp cuda/ptx.cpp pointwise/map.cpp pointwise/operands.cpp)
target_link_libraries(halokern_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(halokern_core PRIVATE
  "HALOKERN_WITH_CUDA=$<IF:$<IN_LIST:cuda,${HALOKERN_TARGETS}>,true,false>")

set(activations_sources mask.cpp operators/activation.cpp operators/rrelu.cpp)
set(losses_sources
  operators/bce.cpp operators/bce_with_logits.cpp operators/loss.cpp pointwise/sum.cpp)
set(resample_sources
  operators/interpolate.cpp resample/axis_map.cpp resample/band.cpp resample/copy.cpp
  resample/direct.cpp resample/plans.cpp resample/problem.cpp resample/sliding.cpp
  resample/sliding_tile.cpp resample/staged.cpp resample/tables.cpp resample/tiling.cpp
  resample/whole_factor.cpp)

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
