# Headers, libraries, a CMake package and pkg-config files. All paths in them are relative,
# so the prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/halokern")
set(groups halokern)
if(TARGET halokern_resample)
  list(APPEND groups halokern_resample)
endif()

install(DIRECTORY include/halokern "${HALOKERN_GENERATED}/include/halokern" TYPE INCLUDE
        PATTERN direct EXCLUDE)
foreach(family IN LISTS halokern_families)
  list(APPEND direct_headers ${halokern_direct_of_${family}})
endforeach()
list(APPEND direct_headers HalideRuntime)
list(TRANSFORM direct_headers REPLACE "(.+)" "${HALOKERN_DIRECT_HEADERS}/\\1.h")
install(FILES ${direct_headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/halokern/direct")
# HalideRuntime.h comes under Halide's licence.
install(FILES "${Halide_DIR}/../../../share/doc/Halide/LICENSE.txt" TYPE DOC
        RENAME Halide-LICENSE.txt OPTIONAL)
install(FILES "${HALOKERN_LIBDEFLATE}/COPYING" TYPE DOC RENAME libdeflate-LICENSE.txt)

install(TARGETS ${groups} halokern_c ${halokern_libraries} EXPORT halokern
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT halokern NAMESPACE halokern:: FILE halokern-targets.cmake DESTINATION "${package_folder}")

file(CONFIGURE OUTPUT halokern-config.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/halokern-targets.cmake")
set(HALOKERN_TYPES "@HALOKERN_TYPES@")
set(HALOKERN_TARGETS "@HALOKERN_TARGETS@")
foreach(family IN LISTS halokern_FIND_COMPONENTS)
  if(halokern_FIND_REQUIRED_${family} AND NOT TARGET halokern::${family})
    set(halokern_FOUND FALSE)
    set(halokern_NOT_FOUND_MESSAGE "it has the families @halokern_families@, and not ${family}")
  endif()
endforeach()
]])
write_basic_package_version_file(halokern-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/halokern-config.cmake"
              "${PROJECT_BINARY_DIR}/halokern-config-version.cmake" DESTINATION "${package_folder}")

# The C++ runtime is named for those who link with a C compiler.
list(JOIN halokern_libraries " -l" static)
set(runtime stdc++)
if(c++ IN_LIST CMAKE_CXX_IMPLICIT_LINK_LIBRARIES)
  set(runtime c++)
endif()
set(flags_of_halokern "-l${static} -l${runtime} -lm -pthread -ldl")
set(flags_of_halokern_c -lhalokern_c)
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(name IN ITEMS halokern halokern_c)
  set(link_flags "${flags_of_${name}}")
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
Name: @name@
Description: Neural-network operators for the CPU and CUDA
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@to_headers@
Libs: -L${pcfiledir}/.. @link_flags@
]])
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
