cmake_minimum_required(VERSION 3.25)
project(gusset VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Dense and sparse direct solver for structural analysis")

option(GUSSET_CUDA "Build the CUDA back end, if the CUDA Toolkit is found" ON)
option(GUSSET_CLUSTER "Build the cluster back end, if MPI, ScaLAPACK and MUMPS are found" ON)
option(GUSSET_EXAMPLES "Build the gusset program and the tutorials" ${PROJECT_IS_TOP_LEVEL})
option(GUSSET_TESTS "Build the tests and gusset-bench" ${PROJECT_IS_TOP_LEVEL})
option(GUSSET_CALCULIX "Build gusset-ccx, if SPOOLES is found" ${PROJECT_IS_TOP_LEVEL})
option(GUSSET_PARDISO "Build libgusset_pardiso.so" ON)
option(GUSSET_PETSC "Build libgusset_petsc.so, if PETSc is found" ${PROJECT_IS_TOP_LEVEL})
option(GUSSET_PYTHON "Build the Python package; pip sets this" OFF)
option(GUSSET_WERROR "Treat warnings in the library and the program as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Modules are found beside the core library, so everything lands in one folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
file(RELATIVE_PATH GUSSET_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN)

# Without this a module with a missing symbol fails only when it is loaded. Clang leaves the sanitizers' to the program.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(GUSSET_NO_UNDEFINED LINKER:--no-undefined)
endif()

function(gusset_exports target)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
    ${GUSSET_NO_UNDEFINED})
endfunction()

function(gusset_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${GUSSET_WERROR}>:-Werror>>")
endfunction()

find_package(Armadillo REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(GUSSET_OPENBLAS openblas REQUIRED)
find_library(GUSSET_AMD amd REQUIRED)  # SuiteSparse's ordering alone, which has the BSD licence
find_path(GUSSET_AMD_INCLUDE_DIR amd.h PATH_SUFFIXES suitesparse REQUIRED)

if(GUSSET_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(GUSSET_CUDA AND CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
  if(banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 LESS 12)
    message(STATUS "The CUDA back end is left out: it needs CUDA 12 or later, and this is CUDA ${CMAKE_MATCH_1}")
    set(GUSSET_CUDA OFF)
  endif()
endif()
if(GUSSET_CUDA AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-virtual 90-real)  # on any card but Hopper, the driver compiles one
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows these only from 3.25.2
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  find_package(CUDAToolkit 12 REQUIRED)
endif()

# One shared library holds matrix/ and solver/; each adds its sources.
add_library(gusset SHARED)
add_library(gusset::gusset ALIAS gusset)
target_compile_features(gusset PUBLIC cxx_std_20)
gusset_warnings(gusset)
gusset_exports(gusset)
if(NOT SKBUILD)  # a wheel cannot hold the links
  set_target_properties(gusset PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
add_subdirectory(matrix)
add_subdirectory(solver)

if(GUSSET_TESTS)
  enable_testing()
endif()
if(GUSSET_EXAMPLES)
  add_subdirectory(examples)
endif()
if(GUSSET_TESTS)
  add_subdirectory(tests)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
