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
  # The same for all, since they share precompiled headers.
  target_include_directories(halokern_${name} SYSTEM PRIVATE "${HALOKERN_LIBDEFLATE}")
  target_compile_definitions(halokern_${name} PRIVATE
    $<TARGET_PROPERTY:halokern_inflater,INTERFACE_COMPILE_DEFINITIONS>
    "HALOKERN_WITH_CUDA=$<IF:$<IN_LIST:cuda,${HALOKERN_TARGETS}>,true,false>")
  target_compile_options(halokern_${name} PRIVATE -ffunction-sections -fno-semantic-interposition)
endfunction()

# A source that a program may do without stays an object of its own, which the linker can skip.
function(halokern_add_apart name)
  target_sources(halokern_${name} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# `base` is a library that this one calls, and whose standard and precompiled header it takes.
function(halokern_build_on name base)
  target_link_libraries(halokern_${name} PUBLIC halokern_${base})
  target_precompile_headers(halokern_${name} REUSE_FROM halokern_${base})
  get_target_property(standard halokern_${base} CXX_STANDARD)
  set_target_properties(halokern_${name} PROPERTIES CXX_STANDARD ${standard})
endfunction()

halokern_add_library(core
  core/arguments.cpp core/call.cpp core/checks.cpp core/hooks.cpp core/numbers.cpp core/overlap.cpp core/overrides.cpp core/chunks.cpp
  planning/core/repack.cpp core/tensor.cpp core/text.cpp core/trace.cpp
  cpu/hardware.cpp cpu/quota.cpp cpu/thread_pool.cpp cpu/traffic.cpp
  cuda/device.cpp cuda/driver.cpp cuda/memory.cpp cuda/modules.cpp cuda/ptx.cpp
  planning/pointwise/packed_tiles.cpp planning/pointwise/map.cpp planning/pointwise/operands.cpp $<TARGET_OBJECTS:halokern_inflater>)
halokern_add_apart(core c/boundary.cpp c/tensors.cpp cpu/workspace.cpp c/direct.cpp cuda/inflate.cpp)
halokern_add_description(halokern_core core)
halokern_add_kernels(halokern_core core .)
target_link_libraries(halokern_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(halokern_core PRIVATE core/call.h core/checks.h c/direct.h planning/pointwise/map.h)
set_source_files_properties(c/tensors.cpp PROPERTIES
  COMPILE_DEFINITIONS HALOKERN_VERSION_TEXT="${PROJECT_VERSION}")
set(halokern_libraries ${halokern_families})

if(activations IN_LIST halokern_families)
  halokern_add_library(activations)
  halokern_add_apart(activations
    c/mask.cpp c/rrelu.cpp operators/activations/mask.cpp operators/activations/activation.cpp operators/activations/hardtanh.cpp operators/activations/rrelu.cpp)
  halokern_build_on(activations core)
  halokern_add_description(halokern_activations activations)
  halokern_add_kernels(halokern_activations activations .)
endif()

if(losses IN_LIST halokern_families)
  halokern_add_library(losses operators/losses/loss.cpp planning/losses/sum.cpp)
  halokern_add_apart(losses c/losses.cpp operators/losses/bce.cpp operators/losses/bce_with_logits.cpp)
  halokern_build_on(losses core)
  halokern_add_description(halokern_losses losses)
  halokern_add_kernels(halokern_losses losses .)
endif()

# What interpolate and pictures share: the header of their kernels, and the CPU's passes over bytes.
if(halokern_families MATCHES "interpolate|pictures")
  halokern_add_library(resample_core
    planning/lines/cpu.cpp planning/lines/cpu_band.cpp planning/lines/cpu_weights.cpp planning/lines/preparation.cpp)
  set_target_properties(halokern_resample_core PROPERTIES CXX_STANDARD 20)  # to name kernel arguments
  target_link_libraries(halokern_resample_core PUBLIC halokern_core)
  target_precompile_headers(halokern_resample_core PRIVATE core/call.h core/checks.h core/arguments.h <span>)
  halokern_add_description(halokern_resample_core resample)
  halokern_add_kernels(halokern_resample_core resample
    "^pictures_(tables|halves|transpose|filter|blend|finish)")
  list(APPEND halokern_libraries resample_core)
endif()

if(interpolate IN_LIST halokern_families)
  halokern_add_library(interpolate
    operators/interpolate/interpolate.cpp operators/interpolate/options.cpp
    planning/resample/axis_map.cpp planning/resample/band.cpp planning/resample/by_axis.cpp operators/interpolate/checks.cpp planning/resample/copy.cpp
    planning/resample/costs.cpp planning/resample/direct.cpp planning/resample/fill.cpp planning/resample/lines.cpp planning/resample/crop.cpp
    planning/resample/passes.cpp planning/resample/plans.cpp planning/resample/problem.cpp planning/resample/repacked.cpp planning/resample/run_pass.cpp
    planning/resample/batch_chunks.cpp planning/resample/sliding.cpp planning/resample/sliding_tile.cpp planning/resample/staged.cpp planning/resample/tables.cpp
    planning/resample/tiling.cpp planning/resample/whole_factor.cpp)
  halokern_add_apart(interpolate c/interpolate.cpp operators/interpolate/onnx_attributes.cpp operators/interpolate/onnx_resize.cpp)
  halokern_build_on(interpolate resample_core)
  halokern_add_kernels(halokern_interpolate resample ^resample_)
endif()

if(logits IN_LIST halokern_families)
  halokern_add_library(logits planning/logits/enlargement.cpp planning/logits/operands.cpp)
  halokern_add_apart(logits c/logits.cpp
    operators/logits/binary_loss.cpp operators/logits/cross_entropy.cpp operators/logits/labels.cpp operators/logits/overlap.cpp planning/logits/sums.cpp)
  halokern_build_on(logits resample_core)
  target_link_libraries(halokern_logits PUBLIC halokern_interpolate)
  halokern_add_kernels(halokern_logits resample ^logits_)
endif()

if(pictures IN_LIST halokern_families)
  halokern_add_library(pictures
    c/pictures.cpp planning/pictures/alpha.cpp planning/pictures/cuda.cpp operators/pictures/placements.cpp operators/pictures/prepare.cpp)
  halokern_build_on(pictures resample_core)
  halokern_add_kernels(halokern_pictures resample "^pictures_(alpha|levels|pass|down|sample)")
endif()

# Links several families under one name.
function(halokern_add_group target name)
  add_library(${target} INTERFACE)
  add_library(halokern::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  list(TRANSFORM ARGN PREPEND halokern_)
  target_link_libraries(${target} INTERFACE ${ARGN})
endfunction()

halokern_add_group(halokern halokern ${halokern_families})
if(TARGET halokern_logits AND TARGET halokern_pictures)
  halokern_add_group(halokern_resample resample logits interpolate pictures)
endif()

list(APPEND halokern_libraries core)
list(TRANSFORM halokern_libraries PREPEND halokern_)
set(halokern_libraries ${halokern_libraries} PARENT_SCOPE)
add_custom_target(halokern_libraries)
add_dependencies(halokern_libraries ${halokern_libraries})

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
