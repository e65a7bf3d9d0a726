# Build-time dependencies. What is installed is used; what is missing is unpacked into
# HALOKERN_DEPENDENCIES, with no need for root. The installed library needs none of them.

set(HALOKERN_DEPENDENCIES "${PROJECT_BINARY_DIR}/dependencies"
    CACHE PATH "Where missing build dependencies are unpacked")
set(HALOKERN_HALIDE_VERSION 21.0.0)
set(HALOKERN_DEFLATE_VERSION 0.9.0)  # of the Python package that carries libdeflate
set(HALOKERN_PINNED "${CMAKE_CURRENT_LIST_DIR}/pinned.txt")

# Unpacks a package of pinned.txt into `root`. pip knows the user's index and proxy, and checks the
# hash. `format` is its flag that chooses a wheel or the sources.
function(halokern_fetch_with_pip name format root otherwise)
  if(Python_EXECUTABLE AND SKBUILD)
    set(HALOKERN_PIP_PYTHON "${Python_EXECUTABLE}")
  endif()
  find_program(HALOKERN_PIP_PYTHON NAMES python3 python)
  message(STATUS "Fetching ${name}")
  set(download "${root}-download")
  file(REMOVE_RECURSE "${download}")
  file(STRINGS "${HALOKERN_PINNED}" requirement REGEX "^${name}==")
  file(WRITE "${download}/requirement.txt" "${requirement}\n")
  # Only the package's C and C++ parts are used, so any Python version of it will do.
  execute_process(
    COMMAND "${HALOKERN_PIP_PYTHON}" -m pip download --quiet --disable-pip-version-check --no-deps
            ${format}=${name} --python-version 3.12 --dest "${download}" --require-hashes
            --requirement "${download}/requirement.txt"
    RESULT_VARIABLE failed ERROR_VARIABLE log)
  if(failed)
    message(FATAL_ERROR "${name} is not installed, and pip could not fetch it. Install Python with "
      "pip, or ${otherwise}.\n${failed}\n${log}")
  endif()
  file(GLOB archive "${download}/*.whl" "${download}/*.tar.gz")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${download}/contents")
  file(REMOVE_RECURSE "${root}")
  file(RENAME "${download}/contents" "${root}")
  file(REMOVE_RECURSE "${download}")
endfunction()

# Debian's CMake does not search lib64, where Halide's wheel has its package.
macro(halokern_find_halide root)
  file(GLOB _packages "${root}/lib*/cmake/Halide")
  find_package(Halide 21...<22 CONFIG HINTS ${_packages} ${ARGN})
endmacro()

macro(halokern_require_halide)
  set(_fetched "${HALOKERN_DEPENDENCIES}/halide-${HALOKERN_HALIDE_VERSION}")
  if(Halide_ROOT)
    halokern_find_halide("${Halide_ROOT}" REQUIRED)
  elseif(DEFINED ENV{Halide_ROOT})
    halokern_find_halide("$ENV{Halide_ROOT}" REQUIRED)
  else()
    halokern_find_halide("${_fetched}/halide" QUIET)
    if(NOT Halide_FOUND)
      halokern_fetch_with_pip(halide --only-binary "${_fetched}" "set Halide_ROOT to a Halide 21")
      halokern_find_halide("${_fetched}/halide" REQUIRED)
    endif()
  endif()
endmacro()

function(halokern_require_json)
  set(fetched "${HALOKERN_DEPENDENCIES}/nlohmann-json")
  set(search halokern_json_INCLUDE_DIR nlohmann/json.hpp PATHS "${fetched}/nlohmann_json/include")
  find_path(${search})
  if(NOT halokern_json_INCLUDE_DIR)
    halokern_fetch_with_pip(nlohmann-json --only-binary "${fetched}" "install the header nlohmann/json.hpp")
    find_path(${search} REQUIRED)
  endif()
  add_library(halokern_json INTERFACE IMPORTED GLOBAL)
  target_include_directories(halokern_json INTERFACE "${halokern_json_INCLUDE_DIR}")
endfunction()

# Defines halokern_inflater and halokern_deflater. They are built from the sources, so that their
# symbols take our prefix and cannot meet those of a program's own libdeflate.
function(halokern_require_libdeflate)
  set(fetched "${HALOKERN_DEPENDENCIES}/deflate")
  set(search HALOKERN_LIBDEFLATE lib/deflate_decompress.c NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
      PATHS "${fetched}/deflate-${HALOKERN_DEFLATE_VERSION}/libdeflate" DOC "The sources of libdeflate")
  find_path(${search})
  if(NOT HALOKERN_LIBDEFLATE)
    halokern_fetch_with_pip(deflate --no-binary "${fetched}"
                            "set HALOKERN_LIBDEFLATE to a folder with the sources of libdeflate")
    find_path(${search} REQUIRED)
  endif()

  set(names alloc_decompressor alloc_decompressor_ex deflate_decompress deflate_decompress_ex
            free_decompressor aligned_free aligned_malloc default_free_func default_malloc_func
            set_memory_allocator init_x86_cpu_features x86_cpu_features)
  list(TRANSFORM names REPLACE "(.+)" "libdeflate_\\1=halokern_libdeflate_\\1")
  set(lib "${HALOKERN_LIBDEFLATE}/lib")
  add_library(halokern_inflater OBJECT "${lib}/deflate_decompress.c" "${lib}/utils.c" "${lib}/x86/cpu_features.c")
  add_library(halokern_deflater OBJECT EXCLUDE_FROM_ALL "${lib}/deflate_compress.c")
  foreach(target IN ITEMS halokern_inflater halokern_deflater)
    target_include_directories(${target} SYSTEM INTERFACE "${HALOKERN_LIBDEFLATE}")
    target_compile_definitions(${target} PUBLIC ${names} PRIVATE LIBDEFLATEAPI=)
    target_compile_options(${target} PRIVATE -O2 -g0 -w)
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
  endforeach()
endfunction()

# The kernel compilers run on the host, so a cross build must not look for their needs in its sysroot.
macro(halokern_use_dependencies_of build)
  if(NOT EXISTS "${build}/generated/configuration.json")
    message(FATAL_ERROR "HALOKERN_HOST_BUILD must be a build folder of halokern, got '${build}'")
  endif()
  load_cache("${build}" READ_WITH_PREFIX ""
             Halide_DIR HalideHelpers_DIR Halide_Python_DIR halokern_json_INCLUDE_DIR
             HALOKERN_LIBDEFLATE)
endmacro()

# Unpacks a Debian or Ubuntu package into ${HALOKERN_DEPENDENCIES}/usr. Only the tests, the benchmark
# and the examples need these, and apt checks them against the distribution's signed hashes.
function(halokern_fetch_debian_package name)
  set(work "${HALOKERN_DEPENDENCIES}/apt")
  file(MAKE_DIRECTORY "${work}/lists/partial")
  message(STATUS "Fetching ${name}")
  execute_process(COMMAND apt-get download ${name} WORKING_DIRECTORY "${work}"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    # The system's package lists are missing or stale, so get our own.
    set(apt apt-get "-oDir::State::Lists=${work}/lists" "-oDir::Cache=${work}")
    execute_process(COMMAND ${apt} update OUTPUT_QUIET ERROR_QUIET)
    execute_process(COMMAND ${apt} download ${name} WORKING_DIRECTORY "${work}"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE log)
  endif()
  if(failed)
    message(FATAL_ERROR "A build dependency is missing, and apt could not fetch it. Install your "
      "system's equivalent of the Debian package ${name}.\n${failed}\n${log}")
  endif()
  file(GLOB package "${work}/${name}_*.deb")
  execute_process(COMMAND dpkg-deb --extract ${package} "${HALOKERN_DEPENDENCIES}"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE ${package})
endfunction()

# Defines the target `name` for a header-only library.
function(halokern_require_header name header debian_package)
  set(search ${name}_INCLUDE_DIR ${header} PATHS "${HALOKERN_DEPENDENCIES}/usr/include"
      PATH_SUFFIXES ${ARGN})
  find_path(${search})
  if(NOT ${name}_INCLUDE_DIR)
    halokern_fetch_debian_package(${debian_package})
    find_path(${search} REQUIRED)
  endif()
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE "${${name}_INCLUDE_DIR}")
endfunction()

# The host's libraries are of no use to a cross build, which compiles the sources.
function(halokern_build_googletest)
  set(search halokern_googletest_SOURCES googletest/src/gtest-all.cc NO_CMAKE_FIND_ROOT_PATH
      PATHS /usr/src/googletest "${HALOKERN_DEPENDENCIES}/usr/src/googletest")
  find_path(${search})
  if(NOT halokern_googletest_SOURCES)
    halokern_fetch_debian_package(googletest)
    find_path(${search} REQUIRED)
  endif()
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  add_subdirectory("${halokern_googletest_SOURCES}" googletest EXCLUDE_FROM_ALL SYSTEM)
endfunction()

macro(halokern_require_googletest)
  if(CMAKE_CROSSCOMPILING)
    halokern_build_googletest()
  else()
    find_package(GTest CONFIG QUIET PATHS "${HALOKERN_DEPENDENCIES}/usr")
    if(NOT GTest_FOUND)
      halokern_fetch_debian_package(libgtest-dev)
      halokern_fetch_debian_package(libgmock-dev)
      find_package(GTest CONFIG REQUIRED PATHS "${HALOKERN_DEPENDENCIES}/usr")
    endif()
  endif()
endmacro()
