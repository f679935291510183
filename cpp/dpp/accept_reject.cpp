#include "dpp/accept_reject.hpp"

#include "dpp/drawn_rows.hpp"
#include "features/views.hpp"

namespace dppcoreset {
namespace {

constexpr Index kLeastHalved = 48;  // a narrower basis does not repay the search for C

// A row, which is accepted if its residual is above the threshold.
struct Proposal {
  Index row;
  double threshold;
};

// Makes `count` proposals. With loose bounds most fail against |u_i|² alone, whatever has been
// drawn, so `screen` drops those here, on all threads.
std::vector<Proposal> propose(const Features& basis, const Categorical& bounds, double scale,
                              Index count, bool screen, Key key) {
  std::vector<Proposal> proposals;
  const Chunks chunks(count, screen ? basis.row_work() : 0, 8e6);
  chunks.reduce(
      [&](const Chunk& chunk) {
        Random random(key, chunk.number);
        Reader read(basis);
        std::vector<Proposal> kept;
        chunk.for_blocks([&](const Selection& block) {
          Index rows[kBlockRows];
          for (Index i = 0; i < block.count; ++i) rows[i] = bounds.draw(random);
          Lane norms = Lane::Constant(kInfinity);
          if (screen) norms = squared_norms(read({0, block.count, rows}), basis.cols());
          for (Index i = 0; i < block.count; ++i) {
            const double threshold = random.uniform() * bounds.masses()[rows[i]] * scale;
            if (norms[i] > threshold) kept.push_back({rows[i], threshold});
          }
        });
        return kept;
      },
      [&](const auto& kept) { proposals.insert(proposals.end(), kept.begin(), kept.end()); });
  return proposals;
}

// Draws rows until the span of `drawn` has `count` vectors.
void draw_rows(const Features& basis, const Categorical& bounds, double bound_scale, Index count,
               DrawnRows& drawn, Random& keys) {
  const Index m = basis.cols();
  const Span& span = drawn.span();
  // Proposals per row that passes the screen. Step t accepts one such row in m / (m − t).
  const double looseness = bounds.total() * bound_scale / static_cast<double>(m);
  const auto round = static_cast<Index>(looseness * static_cast<double>(count / 2 + kBlockRows));
  Reader read(basis);
  while (span.size() < count && drawn.needs_another_round()) {
    const auto proposals = propose(basis, bounds, bound_scale, round, looseness > 2, keys.key());
    const Chunk all{0, 0, static_cast<Index>(proposals.size())};
    all.for_blocks([&](const Selection& next) {
      if (span.size() == count) return;
      Index rows[kBlockRows];
      for (Index i = 0; i < kBlockRows; ++i) rows[i] = proposals[next[i]].row;
      const Lane thresholds =
          Lane::NullaryExpr([&](Index i) { return proposals[next[i]].threshold; });
      const Lane* block = read({0, next.count, rows});
      // r = |u|² − Σ_s (u · q_s)². It only falls, so the sum stops once every row has failed.
      Lane residual = squared_norms(block, m);
      for (Index s = 0; s < span.size() && (residual > thresholds).any(); ++s) {
        residual -= dot(block, span.vectors().col(s).data(), m).square();
      }
      for (Index i = 0; i < next.count && span.size() < count; ++i) {
        if (residual[i] > thresholds[i] && drawn.add(rows[i], row_of(block, i, m))) {
          residual -= dot(block, span.newest().data(), m).square();
        }
      }
    });
  }
}

}  // namespace

Indices sample_by_accept_reject(const Features& features, std::optional<Matrix> transform,
                                const Categorical& bounds, double bound_scale, Key key) {
  DrawnRows drawn(transform ? transform->cols() : features.cols());
  Random keys(key);
  while (true) {
    std::optional<Transformed<double>> product;
    const Features& basis = transform ? product.emplace(features, *transform) : features;
    const Index m = basis.cols(), count = m < kLeastHalved ? m : m / 2;
    draw_rows(basis, bounds, bound_scale, count, drawn, keys);
    if (count == m) return drawn.sorted();
    // U ← U C
    const Matrix rest = drawn.restart_in_complement();
    transform = transform ? Matrix(*transform * rest) : rest;
  }
}

}  // namespace dppcoreset
