// The core's one abstraction: an n × p matrix that yields blocks of rows on demand and is never
// stored. A row's values are a fixed function of the row, bit for bit, so every pass sees the
// same matrix and the marginals computed in one pass are those sampled in another.
#pragma once

#include "runtime/parallel.hpp"

namespace dppcoreset {

class Features {
 public:
  virtual ~Features() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index scratch_lanes() const { return scratch_lanes_; }
  double row_work() const { return row_work_; }

  // Writes cols() lanes to `out`, and may use scratch_lanes() lanes of `scratch`.
  virtual void fill(const Selection& rows, Lane* out, Lane* scratch) const = 0;

  // The rows times a vector. This may use cols() + scratch_lanes() lanes of `scratch`.
  virtual Lane dot(const Selection& rows, const double* direction, Lane* scratch) const;

  // A hint that these scattered rows will be filled soon.
  virtual void prefetch(const Index*, Index) const {}

  // Reads every row, so that one which is not finite is reported.
  virtual void scan() const;

 protected:
  Features(Index rows, Index cols, Index scratch_lanes, double row_work)
      : rows_(rows), cols_(cols), scratch_lanes_(scratch_lanes), row_work_(row_work) {}

 private:
  Index rows_, cols_, scratch_lanes_;
  double row_work_;
};

// Features that are a function of other features, which must outlive them.
class Derived : public Features {
 public:
  void prefetch(const Index* rows, Index count) const override { source_.prefetch(rows, count); }

 protected:
  Derived(const Features& source, Index cols, double extra_work, Index extra_scratch = 0)
      : Features(source.rows(), cols, source.cols() + source.scratch_lanes() + extra_scratch,
                 source.row_work() + extra_work),
        source_(source) {}

  const Lane* read_source(const Selection& rows, Lane* scratch) const {
    if (rows.known == &source_) return rows.known_block;
    source_.fill(rows, scratch, scratch + source_.cols());
    return scratch;
  }

  const Features& source_;
};

// One thread's buffers for reading features. Lanes from cols() up to `min_cols` stay zero.
class Reader {
 public:
  explicit Reader(const Features& features, Index min_cols = 0)
      : features_(features),
        block_(std::max(features.cols(), min_cols), Lane::Zero()),
        scratch_(features.scratch_lanes()) {}

  Lane* operator()(const Selection& rows) {
    features_.fill(rows, block_.data(), scratch_.data());
    return block_.data();
  }

 private:
  const Features& features_;
  Block block_, scratch_;
};

// Calls body(rows, block) for every block of the features, on all threads.
template <class Body>
void for_each_block(const Features& features, double extra_work, Body&& body) {
  Chunks(features.rows(), features.row_work() + extra_work).each([&](const Chunk& chunk) {
    Reader read(features);
    chunk.for_blocks([&](const Selection& rows) { body(rows, read(rows)); });
  });
}

inline Lane dot(const Lane* block, const double* direction, Index cols) {
  Lane sum = Lane::Zero();
  for (Index j = 0; j < cols; ++j) sum += direction[j] * block[j];
  return sum;
}

inline Lane Features::dot(const Selection& rows, const double* direction, Lane* scratch) const {
  fill(rows, scratch, scratch + cols());
  return dppcoreset::dot(scratch, direction, cols());
}

inline void Features::scan() const {
  for_each_block(*this, 0, [](const Selection&, const Lane*) {});
}

inline Lane squared_norms(const Lane* block, Index cols) {
  Lane sum = Lane::Zero();
  for (Index j = 0; j < cols; ++j) sum += block[j].square();
  return sum;
}

}  // namespace dppcoreset
