target_include_directories(gusset PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gusset SYSTEM INTERFACE "$<BUILD_INTERFACE:${ARMADILLO_INCLUDE_DIRS}>")
target_link_libraries(gusset INTERFACE "$<BUILD_INTERFACE:${ARMADILLO_LIBRARIES}>"
  PRIVATE ${GUSSET_OPENBLAS} ${GUSSET_AMD} fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_include_directories(gusset SYSTEM PRIVATE ${GUSSET_AMD_INCLUDE_DIR})
target_compile_definitions(gusset PRIVATE GUSSET_VERSION="${PROJECT_VERSION}")
target_sources(gusset PRIVATE
  base/faults.cpp base/memory.cpp base/tasks.cpp base/words.cpp
  pattern/entry_map.cpp pattern/pattern.cpp pattern/structure.cpp
  ordering/coordinates.cpp ordering/cuthill_mckee.cpp ordering/graph.cpp ordering/levels.cpp ordering/sloan.cpp
  ordering/dissection.cpp ordering/minimum_degree.cpp ordering/multilevel_cut.cpp ordering/sweep_cuts.cpp
  ordering/matching.cpp ordering/thinning.cpp
  symbolic/band_analysis.cpp symbolic/elimination.cpp symbolic/front_tree.cpp symbolic/pivot_order.cpp
  symbolic/analyse.cpp symbolic/cost_model.cpp symbolic/tile_layout.cpp
  backend/registry.cpp backend/row_share.cpp backend/validate.cpp
  cpu/backend.cpp cpu/blas_threads.cpp cpu/entry_checks.cpp cpu/reductions.cpp cpu/system.cpp cpu/vectorised.cpp
  cpu/dense/block_kernels.cpp cpu/dense/complex_passes.cpp cpu/dense/elimination.cpp cpu/dense/full_factors.cpp
  cpu/dense/ldlt.cpp cpu/dense/triangle.cpp cpu/dense/wide_product.cpp
  cpu/sparse/band_factors.cpp cpu/sparse/tile_factors.cpp cpu/sparse/tile_kernels.cpp
  cpu/sparse/panel_kernels.cpp cpu/sparse/product.cpp cpu/sparse/tree_factor.cpp cpu/sparse/tree_solve.cpp
  cpu/sparse/complement.cpp cpu/sparse/complex_rows.cpp cpu/sparse/diagonal_kernels.cpp
  cpu/sparse/pivot_orders.cpp cpu/sparse/pivot_search.cpp
  store/dense_store.cpp store/device_store.cpp store/distributed_store.cpp store/sparse_store.cpp store/store.cpp
  store/row_share_store.cpp
  solve/accuracy.cpp solve/attempts.cpp solve/collective.cpp solve/factoring.cpp solve/host_columns.cpp
  solve/inquiries.cpp solve/meta_mat.cpp solve/planner.cpp solve/prepare.cpp solve/probe.cpp solve/product.cpp
  solve/recovery.cpp solve/null_space.cpp solve/refinement.cpp solve/routes.cpp solve/scaling.cpp
  solve/singular.cpp solve/solver.cpp)
# The kernels need fused multiply-adds. Nothing here may be built with -ffast-math: the checks rely on NaN and Inf.
target_compile_options(gusset PRIVATE -ffp-contract=fast -fno-fast-math -fno-math-errno)
# Otherwise GCC will not vectorise loops that compare. These passes run only with the traps off.
set_source_files_properties(cpu/reductions.cpp cpu/dense/complex_passes.cpp cpu/dense/wide_product.cpp
  TARGET_DIRECTORY gusset PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# For a third party's back end: "matrix/backend/backend.hpp".
add_library(gusset_backend INTERFACE)
add_library(gusset::backend ALIAS gusset_backend)
set_target_properties(gusset_backend PROPERTIES EXPORT_NAME backend)
target_link_libraries(gusset_backend INTERFACE gusset)
target_include_directories(gusset_backend INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gusset/detail>)

if(GUSSET_CUDA AND CMAKE_CUDA_COMPILER)
  add_subdirectory(cuda)
endif()
if(GUSSET_CLUSTER)
  add_subdirectory(cluster)
endif()
add_subdirectory(batch)
