# Writes the headers, the bindings and the lists of kernels that follow from operators/.
set(HALOKERN_GENERATED "${PROJECT_BINARY_DIR}/generated")
set(HALOKERN_MANIFEST "${PROJECT_SOURCE_DIR}/kernels.json")

if(SKBUILD)
  set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
endif()
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB descriptions CONFIGURE_DEPENDS operators/*.py compiler/glue/*.py)
file(GLOB rates CONFIGURE_DEPENDS schedules/tuned/rates/*.json)
list(APPEND rates ${HALOKERN_RATES})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptions} ${rates} "${HALOKERN_MANIFEST}")
execute_process(COMMAND "${Python3_EXECUTABLE}" -B -E -m compiler.glue "${HALOKERN_GENERATED}" ${rates}
                WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)
include("${HALOKERN_GENERATED}/families.cmake")
