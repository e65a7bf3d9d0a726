set(CMAKE_CXX_STANDARD 20)
halokern_require_header(halokern_cli CLI/CLI.hpp libcli11-dev)

# The grid is compiled in, so that the programs can be copied to another machine alone.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.json)
file(READ cases.json grid)
file(CONFIGURE OUTPUT "${HALOKERN_GENERATED}/grid.inc" CONTENT "R\"json(@grid@)json\"\n" @ONLY)

add_library(halokern_timing STATIC case.cpp operators.cpp selection.cpp workload.cpp)
halokern_add_kernels(halokern_timing baseline)
target_link_libraries(halokern_timing PUBLIC halokern_support halokern_tables halokern_cli)
target_compile_options(halokern_timing PUBLIC -O1)
# The scan for unwritten elements should run at memory speed.
set_source_files_properties(workload.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_executable(halokern_bench bench.cpp)
target_link_libraries(halokern_bench PRIVATE halokern_timing)
