// Factors of small matrices. LAPACK is quicker on large ones, but costs more per call, and its
// threads go on spinning afterwards and would slow the pass that follows.
#pragma once

#include "runtime/types.hpp"

namespace dppcoreset {

// Eigenvalues in ascending order, and eigenvectors as columns (none unless `vectors`).
std::pair<Vector, Matrix> symmetric_eigen(const In<Matrix>& matrix, bool vectors);

// The upper triangular R with RᵀR = gram, and its inverse. Nothing if the columns' lengths are
// extreme, or if, scaled to length 1, their Gram matrix may have an eigenvalue under `least`.
std::optional<std::pair<Matrix, Matrix>> cholesky(const In<Matrix>& gram, double least);

// The log of the volume that rows span, given their products. Nothing if their lengths are extreme,
// or if one has under `least` of its squared length outside those before.
std::optional<double> log_volume(const In<Matrix>& products, double least);

// W and an orthogonal V with W = matrix · V, such that the columns of W are orthogonal (one-sided
// Jacobi). Unlike LAPACK's SVD, it keeps the digits of columns that are far shorter than others.
std::pair<Matrix, Matrix> orthogonalise_columns(Matrix matrix);

// As columns, an orthonormal basis of what is orthogonal to these independent columns.
Matrix orthogonal_complement(const In<Matrix>& columns);

}  // namespace dppcoreset
