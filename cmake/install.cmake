# The installed tree and the Debian packages. Every path in them is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gusset)

# What a back end is written against, which is outside the compatibility promise.
install(DIRECTORY matrix/base matrix/pattern matrix/symbolic matrix/backend
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gusset/detail/matrix FILES_MATCHING PATTERN *.hpp)

install(TARGETS gusset gusset_backend EXPORT gussetTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT gussetTargets NAMESPACE gusset:: DESTINATION ${package})
install(DIRECTORY matrix/include/ solver/include/ solver/plugin/include/ TYPE INCLUDE)
write_basic_package_version_file(gussetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/gussetConfig.cmake ${PROJECT_BINARY_DIR}/gussetConfigVersion.cmake ${gusset_FORTRAN_SOURCE}
  DESTINATION ${package})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_libdir \${pcfiledir}/..)
set(pc_includedir \${libdir}/${lib_to_include})
set(pc_cflags -I\${includedir})
configure_file(cmake/gusset.pc.in installed/gusset.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/installed/gusset.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The build folder serves find_package and pkg-config too, with the headers where they lie in the sources.
export(EXPORT gussetTargets NAMESPACE gusset:: FILE gussetTargets.cmake)
configure_file(cmake/gussetConfig.cmake . COPYONLY)
configure_file(${gusset_FORTRAN_SOURCE} . COPYONLY)
set(pc_libdir \${pcfiledir})
string(REPLACE " " "\\ " pc_includedir ${PROJECT_SOURCE_DIR})
set(pc_cflags "-I\${includedir}/matrix/include -I\${includedir}/solver/include -I\${includedir}/solver/plugin/include")
configure_file(cmake/gusset.pc.in gusset.pc @ONLY)

if(TARGET gusset_cuda)
  install(TARGETS gusset_cuda EXPORT gussetCudaTargets COMPONENT cuda)
  install(EXPORT gussetCudaTargets NAMESPACE gusset:: DESTINATION ${package} COMPONENT cuda)
  export(EXPORT gussetCudaTargets NAMESPACE gusset:: FILE gussetCudaTargets.cmake)
endif()
if(TARGET gusset_cluster)
  install(TARGETS gusset_cluster EXPORT gussetClusterTargets COMPONENT cluster)
  install(EXPORT gussetClusterTargets NAMESPACE gusset:: DESTINATION ${package} COMPONENT cluster)
  export(EXPORT gussetClusterTargets NAMESPACE gusset:: FILE gussetClusterTargets.cmake)
endif()
if(TARGET gusset-program)
  install(TARGETS gusset-program)
  install(DIRECTORY examples/models examples/settings examples/tutorial
    DESTINATION ${CMAKE_INSTALL_DATADIR}/gusset/examples)
endif()
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Gusset developers" CACHE STRING "The maintainer of the Debian packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME gusset)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS libarmadillo-dev)
set(CPACK_DEBIAN_CCX_PACKAGE_DEPENDS "gusset (= ${PROJECT_VERSION}), calculix-ccx")
set(CPACK_DEBIAN_PETSC_PACKAGE_DEPENDS "gusset (= ${PROJECT_VERSION})")  # its host brings PETSc
set(CPACK_DEBIAN_CLUSTER_PACKAGE_DEPENDS
  "gusset (= ${PROJECT_VERSION}), libmumps-ptscotch-dev, libscalapack-openmpi-dev, openmpi-bin")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "gusset (= ${PROJECT_VERSION})")  # NVIDIA's libraries come from many sources
include(CPack)
