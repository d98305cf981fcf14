// Non-owning descriptions of the arrays that batched calls read and write. T is const for input.
#pragma once

#include <concepts>
#include <iterator>
#include <memory>
#include <type_traits>

#include <gusset/errors.hpp>
#include <gusset/views.hpp>

namespace gusset::batch {

/// Where an array lies. The device is the GPU that the queue's settings name.
enum class Memory { host, device };

/// `count` column-major matrices of one shape. Entry (i, j) of matrix k is data[k * step + place] or, for an array
/// of pointers, pointers[k][place], where place = offset + i + j * stride.
template <class T>
struct Matrices {
  /// No matrices: stands for a result that is not wanted.
  Matrices() = default;

  /// One after another, with no gaps.
  Matrices(T* first, Index m, Index n, Index matrices, Memory where = Memory::host)
      : data(first), rows(m), cols(n), count(matrices), stride(m), step(m * n), memory(where) {}

  /// Like `first`, each `distance` entries after the one before.
  Matrices(MatrixView<T> first, Index matrices, Index distance, Memory where = Memory::host)
      : Matrices(first.data, first.rows, first.cols, matrices, where) {
    stride = first.stride;
    step = distance;
  }

  /// A single matrix.
  template <class Entry>
  requires std::same_as<const Entry, T> || std::same_as<Entry, T> Matrices(MatrixView<Entry> matrix,
                                                                           Memory where = Memory::host)
      : Matrices(MatrixView<T>{matrix.data, matrix.rows, matrix.cols, matrix.stride}, 1, 0, where) {}

  /// The slices of an arma::Cube, or a single arma::Mat.
  template <class Armadillo>
  requires requires(Armadillo&& array) {
    { array.memptr() } -> std::convertible_to<T*>;
    requires std::is_const_v<T> || std::is_lvalue_reference_v<Armadillo>;
  }
  Matrices(Armadillo&& array) : Matrices(array.memptr(), Index(array.n_rows), Index(array.n_cols), 1) {
    if constexpr (requires { array.n_slices; }) count = Index(array.n_slices);
  }

  /// Matrices that lie anywhere. The array of their addresses is in the same kind of memory as they are.
  static Matrices scattered(T* const* addresses, Index m, Index n, Index column_stride, Index matrices,
                            Memory where = Memory::host) {
    Matrices result(MatrixView<T>{nullptr, m, n, column_stride}, matrices, 0, where);
    result.pointers = addresses;
    return result;
  }

  /// The m x n block of each matrix that starts at (top, left).
  Matrices block(Index top, Index left, Index m, Index n) const {
    if (top < 0 || left < 0 || m < 0 || n < 0 || top + m > rows || left + n > cols)
      throw InputError("the block does not lie within the matrices");
    Matrices result = *this;
    result.offset += top + left * stride;
    result.rows = m;
    result.cols = n;
    return result;
  }

  template <std::same_as<const T> Const>
  operator Matrices<Const>() const {
    Matrices<Const> result(MatrixView<Const>{data, rows, cols, stride}, count, step, memory);
    result.pointers = pointers;
    result.offset = offset;
    return result;
  }

  T* data = nullptr;
  T* const* pointers = nullptr;
  Index offset = 0;
  Index rows = 0;
  Index cols = 0;
  Index count = 0;
  Index stride = 0;
  Index step = 0;
  Memory memory = Memory::host;
};

/// Pivots, statuses and the like: the values of the first matrix, then those of the next, with no gaps.
template <class T>
struct Values {
  Values() = default;
  Values(T* first, Index length, Memory where = Memory::host) : data(first), size(length), memory(where) {}

  /// A vector, array, span or Armadillo array on the host.
  template <class List>
  requires requires(List&& list) {
    requires std::contiguous_iterator<decltype(list.begin())>;
    { std::to_address(list.begin()) } -> std::convertible_to<T*>;
  }
  Values(List&& list) : Values(std::to_address(list.begin()), list.end() - list.begin()) {}

  template <std::same_as<const T> Const>
  operator Values<Const>() const {
    return {data, size, memory};
  }

  T* data = nullptr;
  Index size = 0;
  Memory memory = Memory::host;
};

}  // namespace gusset::batch
