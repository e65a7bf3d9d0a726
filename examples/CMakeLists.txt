# A project of its own, as a user would write it. It uses an installed halokern if CMake finds one,
# and otherwise builds the checkout around it.
cmake_minimum_required(VERSION 3.28)
project(halokern_examples LANGUAGES C CXX)

if(NOT TARGET halokern::halokern)
  find_package(halokern QUIET)
endif()
if(NOT TARGET halokern::halokern)
  add_subdirectory(.. halokern)
endif()

# stb reads and writes the pictures.
include(../cmake/Dependencies.cmake)
halokern_require_header(stb stb_image.h libstb-dev stb)
add_library(picture STATIC picture.cpp)
target_link_libraries(picture PRIVATE stb)
target_compile_features(picture PUBLIC cxx_std_20)
target_compile_options(picture PRIVATE -O1)  # enough for one picture, and a third of the time to compile

# A build that leaves out a family, as the demo's does, also leaves out the examples that need it.
function(add_example source)
  foreach(library IN LISTS ARGN)
    if(NOT TARGET ${library})
      return()
    endif()
  endforeach()
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_example(fit_picture.cpp halokern::halokern picture)
add_example(compare_modes.cpp halokern::interpolate picture)
add_example(label_picture.cpp halokern::pictures halokern::logits picture)
add_example(direct_call.cpp halokern::activations)
add_example(resize_picture.c halokern::c)

# Only the programs need the CUDA Toolkit, to allocate their tensors.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  set(cuda_programs fit_picture)
  # A build without CUDA declares no CUDA entry point.
  if(TARGET direct_call AND cuda IN_LIST HALOKERN_TARGETS)
    list(APPEND cuda_programs direct_call)
  endif()
  foreach(program IN LISTS cuda_programs)
    target_link_libraries(${program} PRIVATE CUDA::cudart_static)
    target_compile_definitions(${program} PRIVATE WITH_CUDA_RUNTIME)
  endforeach()
endif()
