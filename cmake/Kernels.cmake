# Turns kernels.json into build rules: for each kernel, one object a target and one dispatch table,
# and for a general pointwise kernel its C entry points.

set(HALOKERN_MANIFEST "${PROJECT_SOURCE_DIR}/kernels.json")
set(HALOKERN_GENERATED "${PROJECT_BINARY_DIR}/generated")
set(HALOKERN_CONFIGURATION "${HALOKERN_GENERATED}/configuration.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${HALOKERN_MANIFEST}")
file(READ "${HALOKERN_MANIFEST}" halokern_manifest)

function(halokern_json_list result)
  list(TRANSFORM ARGN REPLACE "(.+)" "\"\\1\"")
  list(JOIN ARGN ", " items)
  set(${result} "[${items}]" PARENT_SCOPE)
endfunction()

# The names of the members at a path in the manifest.
function(halokern_manifest_names result)
  string(JSON count LENGTH "${halokern_manifest}" ${ARGN})
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON name MEMBER "${halokern_manifest}" ${ARGN} ${index})
    list(APPEND names ${name})
  endforeach()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Writes what the kernel compilers read, and the declarations that the wrapper reads.
function(halokern_configure_kernels)
  set(without_types ${halokern_all_types})
  list(REMOVE_ITEM without_types ${HALOKERN_TYPES})
  halokern_json_list(without_types ${without_types})
  halokern_json_list(targets ${HALOKERN_TARGETS})
  halokern_json_list(tables ${halokern_tables})
  file(CONFIGURE OUTPUT "${HALOKERN_CONFIGURATION}" CONTENT [[
{"manifest": "${HALOKERN_MANIFEST}", "platform": "${halokern_platform}", "targets": ${targets},
 "without_types": ${without_types}, "tables": ${tables}}
]])

  # A host build that is configured alike has already generated what this one would.
  set(kernel_files "${HALOKERN_GENERATED}")
  if(HALOKERN_HOST_BUILD)
    file(READ "${HALOKERN_CONFIGURATION}" ours)
    file(READ "${HALOKERN_HOST_BUILD}/generated/configuration.json" theirs)
    if(ours STREQUAL theirs)
      set(kernel_files "${HALOKERN_HOST_BUILD}/generated")
    endif()
  endif()
  set(HALOKERN_KERNEL_FILES "${kernel_files}" PARENT_SCOPE)
  set(HALOKERN_DIRECT_HEADERS "${kernel_files}/include/halokern/direct" PARENT_SCOPE)

  # For callers of the C entry points who have no Halide.
  get_target_property(halide_headers Halide::Runtime INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM halide_headers REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")
  find_file(halokern_runtime_header HalideRuntime.h PATHS ${halide_headers}
            REQUIRED NO_CACHE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  file(COPY "${halokern_runtime_header}" DESTINATION "${kernel_files}/include/halokern/direct")

  halokern_manifest_names(families families)
  foreach(family IN LISTS families)
    halokern_manifest_names(kernels families ${family})
    foreach(kernel IN LISTS kernels)
      string(APPEND declarations "extern const Kernel ${kernel};\n")
      if(family IN_LIST HALOKERN_FAMILIES)
        string(APPEND addresses "&${kernel}, ")
      endif()
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT "${HALOKERN_GENERATED}/kernels.h" CONTENT [[
#pragma once
#include "runtime/kernel.h"
namespace halokern::detail::kernels {
${declarations}
inline auto all() { return std::array{${addresses}}; }
}
]])
endfunction()

# The kernels of `family` that have C entry points. A sum is not among them: how many partial sums
# it writes is up to its schedule.
function(halokern_direct_kernels result family)
  set(direct "")
  halokern_manifest_names(kernels families ${family})
  foreach(kernel IN LISTS kernels)
    string(JSON class GET "${halokern_manifest}" families ${family} ${kernel})
    if(class MATCHES "^(.*activation|loss|loss_.*gradient)$")
      list(APPEND direct ${kernel})
    endif()
  endforeach()
  set(${result} ${direct} PARENT_SCOPE)
endfunction()

function(halokern_generate library family kernel what output)
  target_sources(${library} PRIVATE "${output}")
  if(NOT HALOKERN_KERNEL_FILES STREQUAL HALOKERN_GENERATED)
    return()
  endif()
  set(compiler halokern_compile_${family})
  if(HALOKERN_HOST_BUILD)
    set(compiler "${HALOKERN_HOST_BUILD}/generators/${compiler}")
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${compiler}" "${HALOKERN_CONFIGURATION}" ${kernel} ${what} "${output}"
    DEPENDS "${compiler}" "${HALOKERN_CONFIGURATION}" "${HALOKERN_MANIFEST}" ${halokern_tables}
    COMMENT "Generating ${kernel}: ${what}"
    VERBATIM)
endfunction()

# Adds the kernels of `family` to `library`.
function(halokern_add_kernels library family)
  halokern_manifest_names(kernels families ${family})
  halokern_direct_kernels(direct ${family})
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${HALOKERN_KERNEL_FILES}/include>")
  foreach(kernel IN LISTS kernels)
    set(of ${library} ${family} ${kernel})
    set(stem "${HALOKERN_KERNEL_FILES}/${kernel}")
    foreach(target IN LISTS HALOKERN_TARGETS)
      halokern_generate(${of} ${target} "${stem}.${target}.o")
    endforeach()
    halokern_generate(${of} table "${stem}.table.cpp")
    if(kernel IN_LIST direct)
      halokern_generate(${of} direct_header "${HALOKERN_DIRECT_HEADERS}/${kernel}.h")
      halokern_generate(${of} direct_source "${stem}.direct.cpp")
    endif()
  endforeach()
endfunction()
