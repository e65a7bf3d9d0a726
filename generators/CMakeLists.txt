# The kernel compilers. There is one a family, so that a change regenerates that family alone.

# This code only builds expression trees; the time goes into libHalide. It is the same in every
# build type, so that they all share the cache.
add_compile_options(-O0 -g0 -DNDEBUG)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)

add_library(halokern_tables STATIC
  ../compiler/manifest.cpp
  ../compiler/json_file.cpp ../schedules/knobs.cpp ../compiler/tuning_table.cpp)
target_link_libraries(halokern_tables PUBLIC halokern_internal halokern_json)

add_executable(halokern_write_requests ../compiler/write_requests.cpp)
target_link_libraries(halokern_write_requests PRIVATE halokern_tables)

# Any change in here compiles every variant again.
file(GLOB passes CONFIGURE_DEPENDS ../schedules/passes/*.cpp)
add_library(halokern_lowering STATIC
  ../compiler/emit/deflate.cpp ../compiler/emit/libdevice.cpp ../compiler/emit/lower.cpp ../compiler/emit/runtime_calls.cpp
  ${passes})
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

add_library(halokern_compiler STATIC
  ../compiler/emit/activation.cpp ../compiler/emit/arguments.cpp ../compiler/emit/cache.cpp ../compiler/emit/direct.cpp
  ../compiler/emit/family.cpp ../compiler/emit/fingerprint.cpp ../compiler/forms.cpp
  ../compiler/emit/machine_code.cpp ../compiler/emit/main.cpp ../compiler/emit/object.cpp ../compiler/emit/process.cpp
  ../compiler/emit/table.cpp ../compiler/variants.cpp ../runtime/cuda/ptx.cpp ../runtime/cuda/inflate.cpp
  numerics/element.cpp numerics/math.cpp numerics/philox.cpp)
target_link_libraries(halokern_compiler PUBLIC halokern_lowering)
target_precompile_headers(halokern_compiler REUSE_FROM halokern_lowering)
set_source_files_properties(../compiler/emit/fingerprint.cpp PROPERTIES
  COMPILE_DEFINITIONS "HALOKERN_TOOLCHAIN_HASHES=\"${hashes}\"")

function(halokern_add_pattern name)
  add_library(halokern_${name}_pattern STATIC ${ARGN})
  target_link_libraries(halokern_${name}_pattern PUBLIC halokern_compiler)
  target_precompile_headers(halokern_${name}_pattern REUSE_FROM halokern_lowering)
endfunction()

function(halokern_add_compiler family pattern)
  add_executable(halokern_compile_${family} EXCLUDE_FROM_ALL operators/${family}.cpp)
  target_link_libraries(halokern_compile_${family} PRIVATE halokern_${pattern}_pattern)
  target_precompile_headers(halokern_compile_${family} REUSE_FROM halokern_lowering)
  target_compile_options(halokern_compile_${family} PRIVATE -fPIC)
endfunction()

halokern_add_pattern(pointwise
  pointwise/draws.cpp pointwise/map.cpp pointwise/mask.cpp pointwise/sum.cpp ../schedules/pointwise/schedules.cpp
  ../schedules/pointwise/cpu.cpp ../schedules/pointwise/cuda.cpp ../schedules/core/tiles.cpp)
halokern_add_pattern(repack ../schedules/core/repack.cpp ../schedules/core/tiles.cpp)
halokern_add_pattern(resample
  logits/argmax.cpp logits/binary_loss.cpp logits/cross_entropy.cpp logits/enlarged.cpp
  logits/forward.cpp logits/gaps.cpp logits/gradient.cpp
  logits/operands.cpp logits/overlap.cpp logits/sums.cpp
  pictures/arithmetic.cpp pictures/tables.cpp signature.cpp
  resample/direct.cpp resample/ends.cpp resample/filters.cpp resample/gather.cpp
  resample/nearest.cpp resample/pass.cpp resample/periodic.cpp resample/tables.cpp resample/tap.cpp
  ../schedules/logits/schedules.cpp ../schedules/resample/registers.cpp ../schedules/resample/schedules.cpp
  ../schedules/pictures/cpu.cpp ../schedules/pictures/cuda_batch.cpp
  ../schedules/pictures/alpha.cpp ../schedules/pictures/cuda_pass.cpp ../schedules/pictures/tables.cpp
  resample/sliding.cpp resample/staged.cpp
  ../schedules/resample/cpu_pass.cpp ../schedules/resample/cpu.cpp ../schedules/resample/cpu_staged.cpp
  ../schedules/resample/cuda_pass.cpp ../schedules/resample/cuda_periodic.cpp ../schedules/resample/cuda.cpp
  ../schedules/resample/cuda_sliding.cpp ../schedules/resample/cuda_staged.cpp)

halokern_add_compiler(core repack)
halokern_add_compiler(activations pointwise)
halokern_add_compiler(losses pointwise)
halokern_add_compiler(baseline pointwise)
halokern_add_compiler(resample resample)
