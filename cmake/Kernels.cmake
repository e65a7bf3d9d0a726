# The build rules of the kernels: for each kernel, one object a target and one dispatch table,
# and for a general pointwise kernel its C entry points. These depend on the kernel's request alone,
# which is its share of the manifest and the tuning tables; see compiler/manifest.h.

set(HALOKERN_CONFIGURATION "${HALOKERN_GENERATED}/configuration.json")
set(HALOKERN_REQUESTS "${HALOKERN_GENERATED}/requests")

function(halokern_json_list result)
  list(TRANSFORM ARGN REPLACE "(.+)" "\"\\1\"")
  list(JOIN ARGN ", " items)
  set(${result} "[${items}]" PARENT_SCOPE)
endfunction()

# Runs one of the programs that generators/CMakeLists.txt builds. They leave an output as it is if
# it is right, and only Ninja knows not to try again at every build.
function(halokern_run program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" COMMENT "ARGUMENTS;OUTPUT;BYPRODUCTS;DEPENDS")
  if(HALOKERN_HOST_BUILD)
    set(program "${HALOKERN_HOST_BUILD}/generators/${program}")
  endif()
  if(arg_BYPRODUCTS OR NOT CMAKE_GENERATOR MATCHES Ninja)  # with byproducts, the output is a stamp
    set(touch COMMAND "${CMAKE_COMMAND}" -E touch ${arg_OUTPUT})
  endif()
  add_custom_command(
    OUTPUT ${arg_OUTPUT}
    BYPRODUCTS ${arg_BYPRODUCTS}
    COMMAND "${program}" ${arg_ARGUMENTS} ${touch}
    DEPENDS "${program}" ${arg_DEPENDS}
    COMMENT "${arg_COMMENT}"
    VERBATIM)
endfunction()

function(halokern_add_requests)
  foreach(family IN LISTS halokern_described_families)
    list(APPEND requests ${family}.family ${halokern_kernels_of_${family}})
  endforeach()
  list(TRANSFORM requests REPLACE "(.+)" "${HALOKERN_REQUESTS}/\\1.json")
  halokern_run(halokern_write_requests
    ARGUMENTS "${HALOKERN_CONFIGURATION}" "${HALOKERN_REQUESTS}"
    OUTPUT "${HALOKERN_REQUESTS}/stamp"
    BYPRODUCTS ${requests}
    DEPENDS "${HALOKERN_CONFIGURATION}" "${HALOKERN_MANIFEST}" ${halokern_tables}
    COMMENT "Reading the manifest and the tuning tables")
  add_custom_target(halokern_requests DEPENDS "${HALOKERN_REQUESTS}/stamp")
endfunction()

# Writes what this build wants, and finds where its kernels will lie.
function(halokern_configure_kernels)
  set(without_types ${halokern_all_types})
  list(REMOVE_ITEM without_types ${HALOKERN_TYPES})
  halokern_json_list(without_types ${without_types})
  halokern_json_list(targets ${HALOKERN_TARGETS})
  list(JOIN HALOKERN_CUDA_ARCHITECTURES ", " architectures)
  halokern_json_list(tables ${halokern_tables})
  file(CONFIGURE OUTPUT "${HALOKERN_CONFIGURATION}" CONTENT [[
{"manifest": "${HALOKERN_MANIFEST}", "platform": "${halokern_platform}", "targets": ${targets},
 "architectures": [${architectures}], "without_types": ${without_types}, "tables": ${tables},
 ${halokern_described}}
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
  halokern_add_requests()
endfunction()

# `library` gets the file that `what` names for a request, which is written to `destination`.
function(halokern_generate library family request what destination)
  cmake_parse_arguments(PARSE_ARGV 5 arg "" TOOL DEPENDS)
  if(HALOKERN_KERNEL_FILES STREQUAL HALOKERN_GENERATED)
    halokern_run(halokern_compile_${family}
      ARGUMENTS "${HALOKERN_REQUESTS}/${request}.json" ${what} "${destination}" ${arg_TOOL}
      OUTPUT "${destination}"
      DEPENDS "${HALOKERN_REQUESTS}/${request}.json" ${arg_DEPENDS}
      COMMENT "Generating ${request}: ${what}")
  endif()
  target_sources(${library} PRIVATE "${destination}")
  # Each stays an object of its own, so that a program links only the kernels that it calls.
  set_source_files_properties("${destination}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Adds to `library` a family's kernels and their header.
function(halokern_add_kernels library family)
  halokern_generate(${library} ${family} ${family}.family family "${HALOKERN_KERNEL_FILES}/kernels/${family}.h")
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${HALOKERN_KERNEL_FILES}/include>")
  if(HALOKERN_KERNEL_FILES STREQUAL HALOKERN_GENERATED)
    add_dependencies(${library} halokern_requests)
  endif()
  foreach(kernel IN LISTS halokern_kernels_of_${family})
    set(of ${library} ${family} ${kernel})
    set(stem "${HALOKERN_KERNEL_FILES}/${kernel}")
    foreach(target IN LISTS HALOKERN_TARGETS)
      halokern_generate(${of} ${target} "${stem}.${target}.o" TOOL "${CMAKE_LINKER}")
    endforeach()
    if(HALOKERN_CUDA_ARCHITECTURES)
      halokern_generate(${of} machine_code "${stem}.machine_code.cpp"
                        TOOL "${HALOKERN_PTXAS}" DEPENDS "${stem}.cuda.o")
    endif()
    halokern_generate(${of} table "${stem}.table.cpp")
    if(kernel IN_LIST halokern_direct_of_${family})
      halokern_generate(${of} direct_header "${HALOKERN_DIRECT_HEADERS}/${kernel}.h")
      halokern_generate(${of} direct_source "${stem}.direct.cpp")
    endif()
  endforeach()
endfunction()
