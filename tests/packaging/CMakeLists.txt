# The scripts build these as a user would. Here they meet the project's warnings and linter.
foreach(program IN ITEMS one_operator what_is_built)
  add_library(halokern_${program} OBJECT consumer/${program}.cpp)
  target_link_libraries(halokern_${program} PRIVATE halokern::halokern)
endforeach()

function(halokern_add_script_test name script)
  add_test(NAME ${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${PROJECT_BINARY_DIR}" ${ARGN})
  cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION
    "CXX=set:${CMAKE_CXX_COMPILER};CC=set:${CMAKE_C_COMPILER};PATH=path_list_prepend:${cmake_folder}")
endfunction()
halokern_add_script_test(InstalledPackage installed_package_test.sh)
halokern_add_script_test(Subdirectory embedding_test.sh quick)
