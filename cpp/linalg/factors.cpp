#include "linalg/factors.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "features/stored.hpp"
#include "linalg/passes.hpp"

namespace dppcoreset {
namespace {

bool is_moderate(const In<Matrix>& gram) {
  return (gram.diagonal().array() > 1e-200 && gram.diagonal().array() < 1e200).all();
}

}  // namespace

std::pair<Vector, Matrix> symmetric_eigen(const In<Matrix>& matrix, bool vectors) {
  require(matrix.rows() > 0 && matrix.rows() == matrix.cols(), "the matrix must be square");
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(
      matrix, vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  require(solver.info() == Eigen::Success, "the eigenvalues did not converge");
  return {solver.eigenvalues(), vectors ? solver.eigenvectors() : Matrix()};
}

std::optional<std::pair<Matrix, Matrix>> cholesky(const In<Matrix>& gram, double least) {
  require(gram.rows() > 0 && gram.rows() == gram.cols(), "the matrix must be square");
  const Index p = gram.rows();
  if (!is_moderate(gram)) return {};
  const Eigen::LLT<Matrix> factor(gram);
  if (factor.info() != Eigen::Success) return {};

  // Column by column in panels, as a whole solve would not skip the zeros of the result.
  constexpr Index kPanel = 32;
  Matrix r = factor.matrixU(), inverse = Matrix::Identity(p, p);
  for (Index j = 0; j < p; j += kPanel) {
    const Index end = std::min(j + kPanel, p);
    checkpoint(static_cast<double>(j) / static_cast<double>(p));
    r.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        inverse.block(0, j, end, end - j));
  }
  // The trace of the scaled inverse bounds its largest eigenvalue.
  if (!((gram.diagonal().array() * inverse.rowwise().squaredNorm().array()).sum() * least < 1))
    return {};
  return std::pair{std::move(r), std::move(inverse)};
}

std::optional<double> log_volume(const In<RowMatrix>& rows, double least) {
  const Index count = rows.rows(), item = sizeof(double);
  const Part columns{reinterpret_cast<const char*>(rows.data()),
                     count,
                     item,
                     rows.outerStride() * item,
                     'f',
                     item};
  Vector none;
  const Matrix products = gram(Stored(rows.cols(), {columns}, none, none), false, none);
  if (!is_moderate(products)) return {};
  const Eigen::LLT<Matrix> factor(products);
  const Eigen::ArrayXd heights = factor.matrixLLT().diagonal();
  if (factor.info() != Eigen::Success ||
      !(heights.square() > least * products.diagonal().array()).all())
    return {};
  return heights.log().sum();
}

}  // namespace dppcoreset
