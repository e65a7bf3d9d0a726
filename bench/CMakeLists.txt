halokern_require_header(halokern_cli CLI/CLI.hpp libcli11-dev)

# The grid is compiled in, so that the programs can be copied to another machine alone.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases/grid.json)
file(READ cases/grid.json grid)
file(CONFIGURE OUTPUT "${HALOKERN_GENERATED}/grid.inc" CONTENT "R\"json(@grid@)json\"\n" @ONLY)

add_library(halokern_timing STATIC
  kernels/activations.cpp kernels/case.cpp kernels/logits.cpp kernels/norms.cpp kernels/operators.cpp
  kernels/sampling.cpp
  kernels/pictures.cpp kernels/recipe.cpp kernels/resizes.cpp kernels/selection.cpp kernels/workload.cpp)
halokern_add_kernels(halokern_timing baseline)
target_link_libraries(halokern_timing PUBLIC halokern_support halokern_tables halokern_cli)
target_compile_options(halokern_timing PUBLIC -O1)

add_executable(halokern_bench kernels/bench.cpp)
target_link_libraries(halokern_bench PRIVATE halokern_timing)

add_executable(halokern_plans plans/draws.cpp plans/main.cpp)
target_link_libraries(halokern_plans PRIVATE halokern_timing)

add_executable(halokern_small_calls kernels/small_calls.cpp)
target_link_libraries(halokern_small_calls PRIVATE halokern_support)

add_executable(halokern_tune
  tune/bundle.cpp tune/compile.cpp tune/journal.cpp tune/main.cpp tune/process.cpp tune/search.cpp)
target_link_libraries(halokern_tune PRIVATE halokern_timing ${CMAKE_DL_LIBS})
# Candidates are shared libraries that call the runtime's hooks in this program.
target_link_options(halokern_tune PRIVATE "LINKER:--export-dynamic-symbol=halokern_*")
target_compile_definitions(halokern_tune PRIVATE
  HALOKERN_CONFIGURATION="${HALOKERN_CONFIGURATION}"
  HALOKERN_COMPILER_PREFIX="${PROJECT_BINARY_DIR}/generators/halokern_compile_"
  HALOKERN_LINKER="${CMAKE_CXX_COMPILER}"
  HALOKERN_HALIDE_VERSION="${Halide_VERSION}"
  HALOKERN_BUNDLES="${PROJECT_BINARY_DIR}/bundles"
  HALOKERN_DEFAULT_TABLE="${PROJECT_SOURCE_DIR}/tuning.json")

add_executable(halokern_autoschedulers EXCLUDE_FROM_ALL kernels/autoschedulers.cpp)
target_link_libraries(halokern_autoschedulers PRIVATE halokern_timing Halide::Halide)
set(plugins Mullapudi2016 Li2018 Adams2019)
list(TRANSFORM plugins REPLACE "(.+)" "\"$<TARGET_FILE:Halide::\\1>\"")
list(JOIN plugins "," plugins)
target_compile_definitions(halokern_autoschedulers PRIVATE "HALOKERN_AUTOSCHEDULERS=${plugins}")
