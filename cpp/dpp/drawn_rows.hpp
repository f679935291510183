// The rows that a sampler of a projection DPP has drawn so far, out of m, and their span.
#pragma once

#include <set>

#include "dpp/gram_schmidt.hpp"
#include "runtime/parallel.hpp"

namespace dppcoreset {

class DrawnRows {
 public:
  explicit DrawnRows(Index m) : m_(m), span_(m, m) {}

  Index size() const { return static_cast<Index>(rows_.size()); }
  const Span& span() const { return span_; }
  Indices sorted() const {
    return Indices::Map(std::vector(rows_.begin(), rows_.end()).data(), m_);
  }

  // Refuses a row that is already drawn, whose residual is 0 but for rounding.
  bool add(Index row, const Vector& u) {
    if (rows_.count(row) || !span_.add(u, 0)) return false;
    rows_.insert(row);
    checkpoint(static_cast<double>(size()) / static_cast<double>(m_));
    idle_rounds_ = 0;
    return true;
  }

  // Returns the span's complement, and empties the span. Later rows are given in that basis.
  Matrix restart_in_complement() {
    Matrix rest = span_.complement();
    span_ = Span(rest.cols(), rest.cols());
    return rest;
  }

  bool needs_another_round() {
    // A round adds a row with probability over 1/3, so only an unsound basis idles for this long.
    constexpr int kMostIdleRounds = 200;
    if (++idle_rounds_ > kMostIdleRounds)
      throw std::domain_error("the basis is not of full column rank");
    return size() < m_;
  }

 private:
  Index m_, idle_rounds_ = 0;
  Span span_;
  std::set<Index> rows_;
};

}  // namespace dppcoreset
