include(${CMAKE_CURRENT_LIST_DIR}/gussetTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gussetCudaTargets.cmake OPTIONAL)
include(${CMAKE_CURRENT_LIST_DIR}/gussetClusterTargets.cmake OPTIONAL)
set(gusset_FORTRAN_SOURCE ${CMAKE_CURRENT_LIST_DIR}/gusset.f90)

# Only the inline overloads of <gusset/armadillo.hpp> need Armadillo, and they take the host's own.
find_package(Armadillo QUIET)
if(Armadillo_FOUND)
  target_include_directories(gusset::gusset SYSTEM INTERFACE ${ARMADILLO_INCLUDE_DIRS})
  target_link_libraries(gusset::gusset INTERFACE ${ARMADILLO_LIBRARIES})
endif()
