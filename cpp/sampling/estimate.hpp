// A mean and its standard error, from one draw.
#pragma once

#include <cmath>
#include <limits>

#include "runtime/types.hpp"

namespace dppcoreset {

// The mean is under `weights`, and the variance under the `unbiased` ones. With z the weighted
// deviations at `places`, that is Σ own · z² + Σ links · (z − previous z)².
inline std::pair<double, double> estimate_mean(const In<Vector>& values, const In<Vector>& weights,
                                               const In<Vector>& unbiased,
                                               const In<Indices>& places, const In<Vector>& own,
                                               const In<Vector>& links) {
  const Index m = values.size();
  for (const Index size :
       {weights.size(), unbiased.size(), places.size(), own.size(), links.size()}) {
    require(size == m && m > 0, "there must be one weight per row");
  }
  Vector terms(m);
  const auto mean_under = [&](const In<Vector>& masses, double share) {
    terms = masses.array() * share * values.array();
    // Rounding could take it just outside the values, and give a constant a standard error.
    return std::clamp(sum_of(terms.data(), m), values.minCoeff(), values.maxCoeff());
  };
  const double share = 1 / sum_of(unbiased.data(), m), centre = mean_under(unbiased, share);
  const double mean = mean_under(weights, 1 / sum_of(weights.data(), m));
  if (m == 1 && own[0] != 0) return {mean, std::numeric_limits<double>::infinity()};

  const double unit = std::max((values.array() - centre).abs().maxCoeff(), 1e-300);
  terms = unbiased.array() * share * ((values.array() - centre) * (1 / unit));
  double variance = 0, squares = 0, previous = 0;
  for (Index i = 0; i < m; ++i) {
    require(places[i] >= 0 && places[i] < m, "an index is out of range");
    const double z = terms[places[i]], step = z - previous;
    const double part = own[i] * z * z + links[i] * step * step;
    variance += part, squares += part * part, previous = z;
  }
  // When a few rows carry the variance it is itself uncertain: widen as Student's t does.
  const double widening = squares > 0 ? 1 + 2 * squares / variance / variance : 1;
  // Other weights move the mean by an amount that may be all bias.
  return {mean, std::hypot(unit * std::sqrt(variance) * widening, mean - centre)};
}

}  // namespace dppcoreset
