#include "linalg/factors.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "runtime/parallel.hpp"

namespace dppcoreset {

static bool is_moderate(const In<Matrix>& gram) {
  constexpr double kExtreme =
      1e200;  // squared lengths beyond this could overflow a factor's inverse
  return (gram.diagonal().array() > 1 / kExtreme && gram.diagonal().array() < kExtreme).all();
}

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

  // Column by column in panels, as a single solve would not skip the zeros of the result.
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

std::optional<double> log_volume(const In<Matrix>& products, double least) {
  if (!is_moderate(products)) return {};
  const Eigen::LLT<Matrix> factor(products);
  const Eigen::ArrayXd heights = factor.matrixLLT().diagonal();
  if (factor.info() != Eigen::Success ||
      !(heights.square() > least * products.diagonal().array()).all())
    return {};
  return heights.log().sum();
}

Matrix orthogonal_complement(const In<Matrix>& columns) {
  const Index p = columns.rows();
  Matrix rest = Matrix::Identity(p, p).rightCols(p - columns.cols());
  rest.applyOnTheLeft(Eigen::HouseholderQR<Matrix>(columns).householderQ());
  return rest;
}

std::pair<Matrix, Matrix> orthogonalise_columns(Matrix w) {
  constexpr int kMostSweeps = 60;  // convergence is quadratic, and takes under ten as a rule
  const Index p = w.cols();
  const double tolerance = Eigen::NumTraits<double>::epsilon() * std::sqrt(4.0 * w.rows());
  Matrix v = Matrix::Identity(p, p);
  Vector lengths = w.colwise().norm();
  bool rotated = true;
  for (int sweep = 0; std::exchange(rotated, false); ++sweep) {
    require(sweep < kMostSweeps, "the singular values did not converge");
    for (Index i = 0; i < p; ++i) {
      checkpoint(static_cast<double>(i) / static_cast<double>(p));
      for (Index j = i + 1; j < p; ++j) {
        const double cosine = w.col(i).dot(w.col(j)) / lengths[i] / lengths[j];
        if (!(std::abs(cosine) > tolerance)) continue;
        // The smaller of the two angles that make the columns orthogonal.
        const double cot = (lengths[j] / lengths[i] - lengths[i] / lengths[j]) / (2 * cosine);
        const double tan = std::copysign(1.0, cot) / (std::abs(cot) + std::hypot(1.0, cot));
        const double cos = 1 / std::hypot(1.0, tan);
        const Eigen::JacobiRotation<double> rotation(cos, cos * tan);
        w.applyOnTheRight(i, j, rotation);
        v.applyOnTheRight(i, j, rotation);
        lengths[i] = w.col(i).norm();
        lengths[j] = w.col(j).norm();
        rotated = true;
      }
    }
  }
  return {std::move(w), std::move(v)};
}

}  // namespace dppcoreset
