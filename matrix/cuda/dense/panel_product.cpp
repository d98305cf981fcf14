// A residual of many columns. The arithmetic then outweighs the reading, so scaled panels go through cuBLAS.
#include "matrix/cuda/dense/products.hpp"

namespace gusset::detail::cuda {

void multiply_in_panels(DeviceWorkspace& space, const DeviceMatrix& A, bool transposed, Block X, Block product,
                        Block sizes) {
  const Index n = X.rows;
  const Index width = std::min<Index>(n, X.cols < 512 ? 512 : 1024);
  const Index rough_entries = n * (width + 2 * X.cols);
  double* scratch = space.vectors.reserve(space.context, n * width + rough_entries / 2 + 1);
  const MatrixView<float> rough_panel{reinterpret_cast<float*>(scratch + n * width), n, width};
  const MatrixView<float> rough_x{rough_panel.data + n * width, n, X.cols};
  const MatrixView<float> rough_sizes{rough_x.data + n * X.cols, n, X.cols};
  const auto fill = parts_of(A.scalar) == 2 ? complex_panel : scaled_panel;
  GUSSET_CUDA(absolute(X, rough_x.data, space.stream()));
  for (Index left = 0; left < n; left += width) {
    const Block panel{scratch, n, std::min(width, n - left)};
    const float keep = left == 0 ? 0 : 1;
    GUSSET_CUDA(fill(A, transposed, left, panel, rough_panel.data, space.stream()));
    gemm(space, 1.0, panel, false, part(X, left, 0, panel.cols, X.cols), double{keep}, product);
    Products<float> rough{rough_panel.columns(0, panel.cols), part(rough_x, left, 0, panel.cols, X.cols), false,
                          rough_sizes};
    if (space.context.card().major >= 8) rough.arithmetic = CUBLAS_COMPUTE_32F_FAST_TF32;
    rough.run(space, 1, keep);
  }
  GUSSET_CUDA(widen(rough_sizes.data, sizes, space.stream()));
}

}  // namespace gusset::detail::cuda
