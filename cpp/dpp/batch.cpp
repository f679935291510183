#include "dpp/batch.hpp"

#include "dpp/accept_reject.hpp"
#include "dpp/chain_rule.hpp"
#include "dpp/reflections.hpp"

namespace dppcoreset {
namespace {

class ChosenColumns final : public Features {
 public:
  ChosenColumns(const In<Matrix>& matrix, const Indices& chosen)
      : Features(matrix.rows(), chosen.size(), 0, static_cast<double>(chosen.size())),
        matrix_(matrix),
        chosen_(chosen) {}

  void fill(const Selection& rows, Lane* out, Lane*) const override {
    for (Index j = 0; j < cols(); ++j) {
      const double* column = matrix_.col(chosen_[j]).data();
      if (rows.is_full_run()) {
        out[j] = Lane::Map(column + rows.first);
      } else {
        for (Index i = 0; i < kBlockRows; ++i) out[j][i] = column[rows[i]];
      }
    }
  }

 private:
  const In<Matrix>& matrix_;
  const Indices& chosen_;
};

Indices choose_eigenvectors(const Choice& choice, Key key) {
  const Vector* chances = std::get_if<Vector>(&choice);
  if (!chances) return std::get<const EigenvectorChoice*>(choice)->sample(key);
  Random random(key);
  Indices chosen(chances->size());
  Index count = 0;
  for (Index j = 0; j < chances->size(); ++j) {
    chosen[count] = j;
    count += random.uniform() < (*chances)[j];
  }
  return chosen.head(count);
}

}  // namespace

Batch sample_batch(Index count, double work, Key key, const std::function<Indices(Key)>& draw) {
  require(count >= 0, "the number of draws must not be negative");
  constexpr double kTaskWork = 2e6, kLeastWork = 2e3;  // as in Chunks; a draw has to allocate
  const Index each = static_cast<Index>(kTaskWork / (work + kLeastWork)) + 1;
  std::vector<std::vector<Index>> parts(ceil_div(count, each));
  Indices sizes(count);
  run_tasks(ceil_div(count, each), [&](Index task) {
    std::vector<Index> part;
    for (Index i = task * each; i < std::min(count, (task + 1) * each); ++i) {
      const Indices sample = draw(Random(key, i).key());
      part.insert(part.end(), sample.data(), sample.data() + sample.size());
      sizes[i] = sample.size();
    }
    parts[task] = std::move(part);
  });
  Indices rows(sizes.sum());
  Index* next = rows.data();
  for (const auto& part : parts) next = std::copy(part.begin(), part.end(), next);
  return {std::move(rows), std::move(sizes)};
}

Batch sample_mixture(const Features* features, const In<Matrix>& vectors, const Choice& choice,
                     const Categorical& bounds, double bound_scale, bool chain, Index count,
                     Key key) {
  const Index n = features ? features->rows() : vectors.rows();
  require(bounds.size() == n && vectors.cols() <= n && bounds.total() > 0, "the bounds do not fit");
  const auto m = static_cast<double>(choose_eigenvectors(choice, key).size() + 1);
  const double rows_read = chain ? static_cast<double>(n) : bounds.total() * bound_scale;
  const double row_work = m * (m + (features ? static_cast<double>(features->cols()) : 0));
  return sample_batch(count, rows_read * row_work, key, [&](Key own) {
    Random keys(own);
    const Indices chosen = choose_eigenvectors(choice, keys.key());
    if (chosen.size() == 0) return Indices();
    require_range(chosen, vectors.cols());
    if (!features) {
      const ChosenColumns basis(vectors, chosen);
      return chain ? sample_by_reflections(basis, keys.key())
                   : sample_by_accept_reject(basis, {}, bounds, bound_scale, keys.key());
    }
    Matrix transform(vectors.rows(), chosen.size());
    for (Index j = 0; j < chosen.size(); ++j) transform.col(j) = vectors.col(chosen[j]);
    if (chain) return sample_by_chain_rule(*features, transform, bounds.masses(), keys.key());
    return sample_by_accept_reject(*features, std::move(transform), bounds, bound_scale,
                                   keys.key());
  });
}

}  // namespace dppcoreset
