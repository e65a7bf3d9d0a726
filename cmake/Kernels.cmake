# Turns kernels.json into build rules: for each kernel, one object a target and one dispatch table.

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
  set(without_types f16 bf16 f32 f64 u8)
  list(REMOVE_ITEM without_types ${HALOKERN_TYPES})
  halokern_json_list(without_types ${without_types})
  halokern_json_list(targets ${HALOKERN_TARGETS})
  halokern_json_list(tables ${halokern_tables})
  file(CONFIGURE OUTPUT "${HALOKERN_CONFIGURATION}" CONTENT [[
{"manifest": "${HALOKERN_MANIFEST}", "platform": "${halokern_platform}", "targets": ${targets},
 "without_types": ${without_types}, "tables": ${tables}}
]])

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

# Adds the kernels of `family` to `library`.
function(halokern_add_kernels library family)
  halokern_manifest_names(kernels families ${family})
  foreach(kernel IN LISTS kernels)
    foreach(what IN LISTS HALOKERN_TARGETS ITEMS table)
      set(output "${HALOKERN_GENERATED}/${kernel}.${what}.o")
      if(what STREQUAL "table")
        set(output "${HALOKERN_GENERATED}/${kernel}.table.cpp")
      endif()
      add_custom_command(
        OUTPUT "${output}"
        COMMAND halokern_compile_${family} "${HALOKERN_CONFIGURATION}" ${kernel} ${what} "${output}"
        DEPENDS halokern_compile_${family} "${HALOKERN_CONFIGURATION}" "${HALOKERN_MANIFEST}"
                ${halokern_tables}
        COMMENT "Generating ${kernel}: ${what}"
        VERBATIM)
      target_sources(${library} PRIVATE "${output}")
    endforeach()
  endforeach()
endfunction()
