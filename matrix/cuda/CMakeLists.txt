# The module libgusset_cuda.so, which the core loads on demand. A host may also link it, to load it at start.
add_library(gusset_cuda SHARED
  backend.cpp borrowed.cpp engine.cpp pool.cpp runtime.cpp streaming.cpp
  entry_kernels.cu reductions.cu vector_kernels.cu
  dense/cholesky.cpp dense/plain_cholesky.cpp dense/ldlt.cpp dense/lu.cpp dense/panel_product.cpp
  dense/tile_block.cpp dense/streamed_factors.cpp dense/triangular_factors.cpp dense/vendor_factors.cpp
  dense/complex_kernels.cu dense/full_solve.cu dense/ldlt_kernels.cu dense/pivot_kernels.cu dense/split_kernels.cu
  sparse/band_factors.cpp sparse/tile_factors.cpp sparse/tile_factor.cu sparse/tile_solve.cu
  sparse/complex_rows.cu sparse/tree_factors.cpp sparse/tree_plan.cpp
  sparse/tree_expand.cu sparse/tree_factor.cu sparse/tree_solve.cu)
add_library(gusset::cuda ALIAS gusset_cuda)
set_target_properties(gusset_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden EXPORT_NAME cuda
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(gusset_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(gusset_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;$<$<BOOL:${GUSSET_WERROR}>:--Werror=all-warnings>>")
target_link_libraries(gusset_cuda PUBLIC gusset
  PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver fmt::fmt OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# The module's own copy of the CUDA runtime stays apart from the host's.
target_link_options(gusset_cuda PRIVATE LINKER:--exclude-libs,ALL)
gusset_exports(gusset_cuda)
gusset_warnings(gusset_cuda)
