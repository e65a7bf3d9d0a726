# The libraries that users link: a core, one for each family of operators, and a shared one of all.

find_package(Threads REQUIRED)

function(halokern_add_library family)
  set(library halokern_${family})
  set(shared_sources "planning/${halokern_planning_of_${family}}/*.cpp")
  set(own_sources "operators/${family}/*.cpp")
  if(family STREQUAL core)
    list(APPEND shared_sources core/*.cpp cpu/*.cpp cuda/*.cpp planning/pointwise/*.cpp)
    list(APPEND own_sources c/*.cpp cpu/workspace.cpp cuda/inflate.cpp
                            planning/core/fill.cpp planning/core/sums.cpp)
  endif()
  file(GLOB shared_sources CONFIGURE_DEPENDS ${shared_sources})
  file(GLOB own_sources CONFIGURE_DEPENDS ${own_sources})
  foreach(operator IN LISTS halokern_operators_of_${family})
    list(APPEND own_sources "${HALOKERN_GENERATED}/glue/${operator}.cpp")
  endforeach()
  add_library(${library} STATIC ${shared_sources} ${own_sources})
  # A source that a program may do without stays an object of its own, which the linker can skip.
  set_source_files_properties(${own_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  halokern_add_kernels(${library} ${family})

  add_library(halokern::${family} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${family})
  target_include_directories(${library} PUBLIC ${public_headers})
  target_compile_features(${library} PUBLIC cxx_std_17)
  target_link_libraries(${library} PRIVATE $<BUILD_LOCAL_INTERFACE:halokern_internal>
                                           $<BUILD_LOCAL_INTERFACE:Halide::Runtime>)
  # The same for all, since they share precompiled headers.
  target_include_directories(${library} SYSTEM PRIVATE "${HALOKERN_LIBDEFLATE}")
  target_compile_definitions(${library} PRIVATE
    $<TARGET_PROPERTY:halokern_inflater,INTERFACE_COMPILE_DEFINITIONS>
    "HALOKERN_WITH_CUDA=$<IF:$<IN_LIST:cuda,${HALOKERN_TARGETS}>,true,false>")
  target_compile_options(${library} PRIVATE -ffunction-sections -fno-semantic-interposition)
  if(NOT family STREQUAL core)
    list(TRANSFORM halokern_bases_of_${family} PREPEND halokern_ OUTPUT_VARIABLE bases)
    target_link_libraries(${library} PUBLIC ${bases})
    target_precompile_headers(${library} REUSE_FROM halokern_core)
  endif()
endfunction()

set(public_headers "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                   "$<BUILD_INTERFACE:${HALOKERN_GENERATED}/include>")
set(bases_first ${halokern_libraries})
list(REVERSE bases_first)
foreach(family IN LISTS bases_first)
  halokern_add_library(${family})
endforeach()
target_sources(halokern_core PRIVATE $<TARGET_OBJECTS:halokern_inflater>)
target_link_libraries(halokern_core PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(halokern_core PRIVATE
  c/direct.h core/checks.h planning/pointwise/map.h <cmath> <span>)
set_source_files_properties(c/tensors.cpp PROPERTIES
  COMPILE_DEFINITIONS HALOKERN_VERSION_TEXT="${PROJECT_VERSION}")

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

list(TRANSFORM halokern_libraries PREPEND halokern_)
set(halokern_libraries ${halokern_libraries} PARENT_SCOPE)
add_custom_target(halokern_libraries)
add_dependencies(halokern_libraries ${halokern_libraries})

# Gives a shared library the C API. It exports that and the symbols named here, and nothing else.
function(halokern_export_c_api library)
  set(core "${PROJECT_SOURCE_DIR}/include/halokern/halokern_c_core.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${core}")
  file(READ "${core}" shared)
  file(READ "${HALOKERN_GENERATED}/include/halokern/halokern_c.h" operators)
  string(REGEX MATCHALL " halokern_[a-z0-9_]+\\(" symbols "${shared}${operators}")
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

add_library(halokern_c SHARED shared.cpp)
add_library(halokern::c ALIAS halokern_c)
halokern_export_c_api(halokern_c)
target_include_directories(halokern_c PUBLIC ${public_headers})
set_target_properties(halokern_c PROPERTIES EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0)
if(PROJECT_IS_TOP_LEVEL)
  add_dependencies(halokern_libraries halokern_c)
else()
  set_target_properties(halokern_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
