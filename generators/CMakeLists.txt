# The kernel compilers. There is one a family, so that a change regenerates that family alone.

add_library(halokern_tables STATIC
  ../schedules/json_file.cpp ../schedules/knobs.cpp ../schedules/tuning_table.cpp)
target_link_libraries(halokern_tables PUBLIC halokern_internal halokern_json)

add_library(halokern_compiler STATIC
  compiler/direct.cpp compiler/emit.cpp compiler/main.cpp compiler/runtime_calls.cpp
  compiler/variants.cpp
  numerics/element.cpp numerics/math.cpp numerics/philox.cpp
  ../schedules/passes/divide_by_multiplying.cpp ../schedules/passes/strict_arithmetic.cpp
  ../schedules/passes/load_before_storing.cpp ../schedules/passes/skew_shared_memory.cpp
  ../schedules/passes/resolve_register_indices.cpp ../schedules/passes/end_loops_at_their_guards.cpp
  ../schedules/passes/join_halves.cpp ../schedules/passes/transpose_by_butterflies.cpp
  ../schedules/passes/drop_idle_barriers.cpp ../schedules/passes/widen_accesses.cpp
  ../schedules/passes/prefetch_ahead.cpp ../schedules/passes/stream_stores.cpp
  ../schedules/passes/shuffle_registers.cpp ../schedules/passes/hide_selected_constants.cpp)
target_link_libraries(halokern_compiler PUBLIC halokern_tables Halide::Halide)
target_precompile_headers(halokern_compiler PRIVATE <Halide.h>)
# This code only builds expression trees; the time goes into libHalide.
target_compile_options(halokern_compiler PUBLIC -O0 -g0)
target_compile_options(halokern_tables PRIVATE -O0 -g0)

function(halokern_add_pattern name)
  add_library(halokern_${name}_pattern STATIC ${ARGN})
  target_link_libraries(halokern_${name}_pattern PUBLIC halokern_compiler)
  target_precompile_headers(halokern_${name}_pattern REUSE_FROM halokern_compiler)
endfunction()

function(halokern_add_compiler family pattern)
  add_executable(halokern_compile_${family} EXCLUDE_FROM_ALL operators/${family}.cpp)
  target_link_libraries(halokern_compile_${family} PRIVATE halokern_${pattern}_pattern)
  target_precompile_headers(halokern_compile_${family} REUSE_FROM halokern_compiler)
  target_compile_options(halokern_compile_${family} PRIVATE -fPIC)
endfunction()

halokern_add_pattern(pointwise
  patterns/map.cpp patterns/mask.cpp patterns/pointwise.cpp patterns/sum.cpp
  ../schedules/cpu/pointwise.cpp ../schedules/cuda/pointwise.cpp)
halokern_add_pattern(resample
  resample/direct.cpp resample/filters.cpp resample/gather.cpp resample/nearest.cpp
  resample/periodic.cpp resample/sliding.cpp resample/staged.cpp resample/tables.cpp
  ../schedules/cpu/resample.cpp ../schedules/cpu/staged.cpp
  ../schedules/cuda/periodic.cpp ../schedules/cuda/resample.cpp ../schedules/cuda/sliding.cpp
  ../schedules/cuda/staged.cpp)

halokern_add_compiler(activations pointwise)
halokern_add_compiler(losses pointwise)
halokern_add_compiler(baseline pointwise)
halokern_add_compiler(resample resample)
