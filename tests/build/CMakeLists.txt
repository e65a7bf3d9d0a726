# The tests of the build's own programs, and of what they write.

function(halokern_add_python_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
endfunction()

if(cuda IN_LIST HALOKERN_TARGETS)
  halokern_add_python_test(GeneratedCode check_generated_code.py
                           "${HALOKERN_GENERATED}" "${CUDAToolkit_BIN_DIR}/ptxas")
endif()
halokern_add_python_test(Layers layers_test.py "${PROJECT_BINARY_DIR}")
add_library(halokern_bad_candidate MODULE bad_candidate.cpp)
halokern_add_python_test(Tuner tuner_test.py "${PROJECT_BINARY_DIR}" $<TARGET_FILE:halokern_bad_candidate>)
halokern_add_python_test(TablesInTheBuild tables_test.py "${PROJECT_BINARY_DIR}")
halokern_add_python_test(VariantCache cache_test.py "${PROJECT_BINARY_DIR}")
