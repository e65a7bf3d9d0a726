# The kernel compilers. There is one a family, so that a change regenerates that family alone.

# This code only builds expression trees; the time goes into libHalide. It is the same in every
# build type, so that they all share the cache.
add_compile_options(-O0 -g0 -DNDEBUG)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)

add_library(halokern_tables STATIC
  ../compiler/json_file.cpp ../compiler/manifest.cpp ../compiler/tuning_table.cpp ../schedules/knobs.cpp)
target_link_libraries(halokern_tables PUBLIC halokern_internal halokern_json)

add_executable(halokern_write_requests ../compiler/write_requests.cpp)
target_link_libraries(halokern_write_requests PRIVATE halokern_tables)

# Any change in here compiles every variant again.
file(GLOB lowering CONFIGURE_DEPENDS ../compiler/lowering/*.cpp ../compiler/emit/deflate.cpp
     ../compiler/emit/entry_point.cpp ../compiler/emit/libdevice.cpp ../compiler/emit/lower.cpp
     ../compiler/emit/runtime_calls.cpp)
add_library(halokern_lowering STATIC ${lowering})
target_link_libraries(halokern_lowering PUBLIC halokern_tables Halide::Halide halokern_deflater halokern_inflater
                                               ${CMAKE_DL_LIBS})
target_precompile_headers(halokern_lowering PRIVATE <Halide.h> <nlohmann/json.hpp>)

# Their hashes are part of each variant's fingerprint. With no path in it, another clone's is the same.
get_filename_component(halide_root "${Halide_DIR}/../../.." ABSOLUTE)
target_compile_options(halokern_lowering PRIVATE
  "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=." "-ffile-prefix-map=${halide_root}=halide")
set(hashes "${CMAKE_CURRENT_BINARY_DIR}/toolchain.sha256")
add_custom_command(TARGET halokern_lowering POST_BUILD BYPRODUCTS "${hashes}"
  COMMAND "${CMAKE_COMMAND}" -E sha256sum $<TARGET_FILE:halokern_lowering> $<TARGET_FILE:Halide::Halide>
          > "${hashes}"
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS ../compiler/emit/*.cpp numerics/*.cpp)
list(REMOVE_ITEM sources ${lowering})
add_library(halokern_compiler STATIC ${sources} signature.cpp
  ../compiler/forms.cpp ../compiler/variants.cpp ../runtime/cuda/inflate.cpp ../runtime/cuda/ptx.cpp)
target_link_libraries(halokern_compiler PUBLIC halokern_lowering)
target_precompile_headers(halokern_compiler REUSE_FROM halokern_lowering)
set_source_files_properties(../compiler/emit/fingerprint.cpp PROPERTIES
  COMPILE_DEFINITIONS "HALOKERN_TOOLCHAIN_HASHES=\"${hashes}\"")

foreach(family IN LISTS halokern_described_families)
  set(compiler halokern_compile_${family})
  add_executable(${compiler} "${HALOKERN_GENERATED}/families/${family}.cpp")
  target_precompile_headers(${compiler} REUSE_FROM halokern_lowering)
  target_compile_options(${compiler} PRIVATE -fPIC)
  foreach(folder IN LISTS halokern_folders_of_${family})
    set(library halokern_${folder}_kernels)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ../schedules/${folder}/*.cpp)
    if(sources AND NOT TARGET ${library})
      add_library(${library} STATIC ${sources})
      target_link_libraries(${library} PUBLIC halokern_compiler)
      target_precompile_headers(${library} REUSE_FROM halokern_lowering)
    endif()
    target_link_libraries(${compiler} PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
  endforeach()
endforeach()
