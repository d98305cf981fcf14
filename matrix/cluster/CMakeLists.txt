# The module libgusset_cluster.so, which the core loads on demand.
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out the C++ bindings of MPI" FORCE)
find_package(MPI QUIET COMPONENTS CXX)
find_library(GUSSET_SCALAPACK NAMES scalapack-openmpi scalapack)
foreach(type s d c z)
  find_library(GUSSET_MUMPS_${type} NAMES ${type}mumps_ptscotch ${type}mumps)
  list(APPEND mumps ${GUSSET_MUMPS_${type}})
endforeach()
find_path(GUSSET_MUMPS_INCLUDE_DIR dmumps_c.h)
if(NOT MPI_FOUND OR NOT GUSSET_SCALAPACK OR NOT GUSSET_MUMPS_INCLUDE_DIR OR mumps MATCHES NOTFOUND)
  message(STATUS "The cluster back end is left out: MPI, ScaLAPACK and MUMPS were not all found")
  return()
endif()

add_library(gusset_cluster SHARED backend.cpp communicator.cpp dense/full_factors.cpp dense/passes.cpp
  sparse/entry_checks.cpp sparse/sparse_factors.cpp)
add_library(gusset_mumps INTERFACE)  # gusset-bench calls it too
target_include_directories(gusset_mumps SYSTEM INTERFACE ${GUSSET_MUMPS_INCLUDE_DIR})
target_link_libraries(gusset_mumps INTERFACE ${mumps} ${GUSSET_SCALAPACK})
add_library(gusset::cluster ALIAS gusset_cluster)
set_target_properties(gusset_cluster PROPERTIES EXPORT_NAME cluster INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(gusset_cluster PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gusset_cluster PUBLIC gusset
  PRIVATE $<BUILD_INTERFACE:gusset_mumps> MPI::MPI_CXX fmt::fmt OpenMP::OpenMP_CXX)
gusset_exports(gusset_cluster)
gusset_warnings(gusset_cluster)
