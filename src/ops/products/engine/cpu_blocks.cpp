#include <algorithm>
#include <bit>

#include "backends/cpu/moves/box.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/products/engine/cpu_kernels.hpp"
#include "ops/products/engine/kernels.hpp"

// A task is a block of outputs and a piece of their terms. For each chain it packs the block's part of `b`,
// which then stays in the second cache while strips of `a` go by.
namespace isokern::detail {
namespace {

constexpr int64_t kBlockRows = 768;
constexpr int64_t kBlockRowBytes = 2048;
constexpr int64_t kStripRows = 24;
// One tile of rows uses each element of `b` once, so packing would double the work. It reads so many rows of
// `b` side by side instead, in long runs.
constexpr int64_t kStreams = 8;
constexpr int64_t kStreamBytes = 16384;
// The multiplications that are worth a thread, and what reading an element costs in those.
constexpr int64_t kProductGrain = 1 << 20;
constexpr int64_t kElementCost = 16;

/// Calls `body(at, count, offsets)` for each stretch of the walk's first loop among `total` indices.
template <class Body>
void for_each_run(const ProductWalk& walk, int64_t first, int64_t total, const Body& body) {
  for (int64_t at = 0; at < total;) {
    const int64_t count = std::min(total - at, walk[0].extent - (first + at) % walk[0].extent);
    body(at, count, walk.offsets_of(first + at));
    at += count;
  }
}

int64_t rounded_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

int product_threads(const Device& device, const ProductJob& job) {
  const double work = static_cast<double>(job.batches.count() * job.columns.count()) *
                      static_cast<double>(job.terms.count()) *
                      static_cast<double>(job.rows.extent + kElementCost);
  return threads_for(device, static_cast<int64_t>(std::min(work, 0x1p62)), kProductGrain);
}

/// The longest piece that leaves so many, unless it is a chain.
int64_t piece_for(const ProductJob& job, int64_t pieces) {
  int64_t terms = block_of_chains(job.terms.count());
  while (terms > kChainLength && ceil_div(job.terms.count(), terms) < pieces) terms /= 2;
  return terms;
}

/// Runs `body(task, rank)` for each task. Those that are small go to a thread in groups.
template <class Body>
void for_each_small_task(int threads, int64_t count, const Body& body) {
  const int64_t group = ceil_div(count, 64 * int64_t{threads});
  for_each_task(threads, ceil_div(count, group), [&](int64_t first, int rank) {
    for (int64_t task = first * group; task < std::min((first + 1) * group, count); ++task) body(task, rank);
  });
}

class Blocks {
 public:
  Blocks(const ProductJob& job, int threads)
      : job_(job),
        kernels_(CpuProductKernels::of(job.dtype())),
        bytes_(itemsize(job.dtype())),
        a_terms_(job.terms.merged_without_b()),
        out_columns_(job.columns.merged_without_b()),
        streams_(job.rows.extent <= kTileRows && !job.has_patches && job.columns.is_linear() &&
                 job.columns[0].step.b == 1) {
    cut(threads);
    pitch_ = (ceil_div(columns_ * bytes_, 64) | 1) * 64 / bytes_;
    levels_ = std::bit_width<uint64_t>(piece_terms_ / kChainLength - 1);
  }

  int64_t piece_terms() const { return piece_terms_; }
  int64_t tasks() const { return blocks() * ceil_div(job_.terms.count(), piece_terms_); }
  int64_t scratch_bytes() const { return workspace(nullptr).end - static_cast<char*>(nullptr); }

  void run(int64_t task, char* scratch, char* totals) const {
    const int64_t row_blocks = ceil_div(job_.rows.extent, rows_);
    const int64_t column_blocks = ceil_div(job_.columns.count(), columns_);
    const int64_t piece = task / blocks();
    const ProductOffsets batch = job_.batches.offsets_of(task % blocks() / row_blocks / column_blocks);
    const int64_t row = task % row_blocks * rows_;
    const int64_t column = task / row_blocks % column_blocks * columns_;
    const Block block{at(job_.a.raw_data(), batch.a + row * job_.rows.step.a),
                      at(job_.b.raw_data(), batch.b + job_.b_start),
                      at(totals, piece * job_.out.size() + batch.out + row * job_.rows.step.out),
                      std::min(rows_, job_.rows.extent - row),
                      column,
                      std::min(columns_, job_.columns.count() - column),
                      workspace(scratch)};
    const int64_t first = piece * piece_terms_;
    const int64_t end = std::min(first + piece_terms_, job_.terms.count());
    for (int64_t term = first; term < end; term += kChainLength) {
      const auto number = static_cast<uint64_t>((term - first) / kChainLength);
      add_chain(block, {term, std::min(kChainLength, end - term), number, term + kChainLength >= end});
    }
  }

 private:
  static constexpr int64_t kTileRows = CpuProductKernels::kTileRows[0];

  struct Workspace {
    char* a;
    char* b;
    char* strip;  ///< Of finished outputs.
    char* stack;
    char* end;
  };

  struct Block {
    char* a;
    char* b;
    char* out;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
    Workspace packed;
  };

  struct Chain {
    int64_t first;
    int64_t terms;
    uint64_t number;  ///< Within its piece.
    bool is_last;
  };

  int64_t blocks() const {
    return job_.batches.count() * ceil_div(job_.rows.extent, rows_) *
           ceil_div(job_.columns.count(), columns_);
  }

  /// Takes the largest blocks that keep all threads busy. Once they are small, it cuts the terms instead.
  void cut(int64_t threads) {
    const auto even = [](int64_t extent, int64_t most, int64_t unit) {
      return rounded_up(ceil_div(extent, ceil_div(extent, most)), unit);
    };
    const int64_t row_bytes = streams_                        ? kStreamBytes / job_.rows.extent
                              : job_.rows.extent <= kTileRows ? 256
                                                              : kBlockRowBytes;
    const int64_t unit = std::min(kernels_.tile_columns, rounded_up(job_.columns.count(), kernels_.lanes));
    rows_ = even(job_.rows.extent, kBlockRows, std::min(kTileRows, job_.rows.extent));
    columns_ = even(job_.columns.count(), row_bytes / bytes_, unit);
    const auto is_balanced = [&] { return 8 * blocks() >= 7 * rounded_up(blocks(), threads); };
    const int64_t chains = ceil_div(job_.terms.count(), kChainLength);
    // The totals of a piece cost less than packing a narrower block again.
    const auto prefers_pieces = [&] {
      return chains * blocks() >= 4 * threads &&
             (streams_ || job_.terms.count() * blocks() > 4 * threads * std::max(rows_, columns_));
    };
    while (!is_balanced() && !prefers_pieces() && (rows_ > kStripRows || columns_ > unit)) {
      if (columns_ > unit && (columns_ >= rows_ || rows_ <= kStripRows)) {
        columns_ = even(job_.columns.count(), columns_ - unit, unit);
      } else {
        rows_ = even(job_.rows.extent, rows_ - kTileRows, kTileRows);
      }
    }
    piece_terms_ = piece_for(job_, is_balanced() ? 1 : ceil_div(4 * threads, blocks()));
  }

  char* at(void* base, int64_t offset) const { return static_cast<char*>(base) + offset * bytes_; }

  Workspace workspace(char* scratch) const {
    const int64_t strip = std::min(rows_, kStripRows);
    Workspace space{};
    space.a = scratch;
    space.b = at(space.a, strip * kPackedRowPitch);
    space.strip =
        at(space.b,
           rounded_up(std::min(kChainLength, job_.terms.count()) * (streams_ ? kernels_.lanes : pitch_), 16));
    space.stack = at(space.strip, strip * pitch_);
    space.end = at(space.stack, levels_ * rows_ * pitch_);
    return space;
  }

  void move(const moves::Axis& inner, const moves::Axis& outer, const void* from, char* to,
            moves::FarSide far) const {
    moves::Box box;
    box.add(inner);
    box.add(outer);
    moves::move_box(moves::merged(box), bytes_, static_cast<const char*>(from), to, far);
  }

  /// The block's columns from `first` on, and zeros up to a whole vector.
  void pack_b(const Block& block, const Chain& chain, int64_t first, int64_t pitch) const {
    const int64_t columns = block.columns - first;
    if (job_.has_patches)
      return kernels_.gather(job_, {block.b, block.first_column, columns, chain.first, chain.terms},
                             block.packed.b, pitch);
    const int64_t step = job_.terms[0].step.b;
    for_each_run(job_.columns, block.first_column + first, columns,
                 [&](int64_t column, int64_t count, const ProductOffsets& run) {
                   move({count, job_.columns[0].step.b, 1}, {chain.terms, step, pitch},
                        at(block.b, run.b + chain.first * step), at(block.packed.b, column),
                        {true, job_.b.size_bytes()});
                 });
    static constexpr uint64_t kZero = 0;
    if (const int64_t spare = rounded_up(columns, kernels_.lanes) - columns; spare > 0)
      move({spare, 0, 1}, {chain.terms, 0, pitch}, &kZero, at(block.packed.b, columns), {true, 0});
  }

  void pack_a(const Block& block, const Chain& chain, int64_t row, int64_t rows) const {
    const int64_t step = job_.rows.step.a;
    for_each_run(
        a_terms_, chain.first, chain.terms, [&](int64_t term, int64_t count, const ProductOffsets& run) {
          move({count, a_terms_[0].step.a, 1}, {rows, step, kPackedRowPitch}, at(block.a, run.a + row * step),
               at(block.packed.a, term), {true, job_.a.size_bytes()});
        });
  }

  void store_strip(const Block& block, int64_t row, int64_t rows) const {
    const int64_t step = job_.rows.step.out;
    for_each_run(out_columns_, block.first_column, block.columns,
                 [&](int64_t column, int64_t count, const ProductOffsets& run) {
                   move({count, 1, out_columns_[0].step.out}, {rows, pitch_, step},
                        at(block.packed.strip, column), at(block.out, run.out + row * step),
                        {false, job_.out.size_bytes()});
                 });
  }

  void add_chain(const Block& block, const Chain& chain) const {
    // What a stream leaves, less than a vector, is packed too.
    const int64_t streamed = streams_ ? block.columns / kernels_.lanes * kernels_.lanes : 0;
    const int64_t b_pitch = streams_ ? kernels_.lanes : pitch_;
    if (streamed < block.columns) pack_b(block, chain, streamed, b_pitch);
    // As in Carry::push, a chain completes the blocks that the lowest ones of its number name.
    const int level = std::countr_one(chain.number);
    const uint64_t levels = chain.is_last ? chain.number : (uint64_t{1} << level) - 1;
    for (int64_t row = 0; row < block.rows; row += kStripRows) {
      const int64_t rows = std::min(kStripRows, block.rows - row);
      pack_a(block, chain, row, rows);
      char* const stack = at(block.packed.stack, row * pitch_);
      char* const sums = chain.is_last ? block.packed.strip : at(stack, level * rows_ * pitch_);
      const ChainTile tile{
          block.packed.a,     block.packed.b,      b_pitch,        chain.terms, pitch_, nullptr,
          at(sums, streamed), at(stack, streamed), rows_ * pitch_, levels};
      multiply_strip(tile, rows, block.columns - streamed);
      if (streamed > 0) {
        ChainTile stream = tile;
        stream.b_pitch = job_.terms[0].step.b;
        stream.sums = sums;
        stream.stack = stack;
        for (int64_t term = 0; term < chain.terms; term += kStreams) {
          stream.a = at(block.packed.a, term);
          stream.b = at(block.b, block.first_column + (chain.first + term) * stream.b_pitch);
          stream.terms = std::min(kStreams, chain.terms - term);
          stream.started = term > 0 ? sums : nullptr;
          stream.levels = term + kStreams >= chain.terms ? levels : 0;
          multiply_strip(stream, rows, streamed);
        }
      }
      if (chain.is_last) store_strip(block, row, rows);
    }
  }

  /// Covers so many rows and columns with tiles, of which `corner` is the first.
  void multiply_strip(const ChainTile& corner, int64_t rows, int64_t columns) const {
    ChainTile tile = corner;
    for (int64_t row = 0, size = 0; row < rows; row += CpuProductKernels::kTileRows[size]) {
      while (row + CpuProductKernels::kTileRows[size] > rows) ++size;
      tile.a = at(const_cast<void*>(corner.a), row * kPackedRowPitch);
      for (int64_t column = 0; column < columns;) {
        const bool is_wide = columns - column > kernels_.tile_columns - kernels_.lanes;
        tile.b = at(const_cast<void*>(corner.b), column);
        tile.sums = at(corner.sums, row * pitch_ + column);
        tile.started = corner.started != nullptr ? tile.sums : nullptr;
        tile.stack = at(const_cast<void*>(corner.stack), row * pitch_ + column);
        (is_wide ? kernels_.wide : kernels_.narrow)[size](tile);
        column += is_wide ? kernels_.tile_columns : kernels_.lanes;
      }
    }
  }

  const ProductJob& job_;
  const CpuProductKernels& kernels_;
  int64_t bytes_;
  ProductWalk a_terms_;
  ProductWalk out_columns_;
  bool streams_;
  // Of a block.
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t piece_terms_ = 0;
  int64_t pitch_ = 0;
  int64_t levels_ = 0;
};

/// Whether packing would cost more than vectors save.
bool is_too_small_for_vectors(const ProductJob& job) {
  const int64_t outputs = job.rows.extent * job.columns.count();
  return !job.has_patches && job.columns.is_linear() && (outputs <= 4 || outputs <= 512 / job.terms.count());
}

void multiply_without_vectors(const Device& device, const ProductJob& job) {
  const int threads = product_threads(device, job);
  const int64_t batches = job.batches.count();
  const int64_t terms = job.terms.count();
  const int64_t piece_terms = piece_for(job, threads > 1 ? ceil_div(4 * int64_t{threads}, batches) : 1);
  const int64_t bytes = itemsize(job.dtype());
  const ProductOffsets step = job.terms[0].step;
  const auto multiply_each = CpuProductKernels::of(job.dtype()).multiply_each;
  multiply_by_pieces(device, job, piece_terms, [&](void* totals) {
    for_each_small_task(threads, batches * ceil_div(terms, piece_terms), [&](int64_t task, int) {
      const int64_t piece = task < batches ? 0 : task / batches;
      const int64_t first = piece * piece_terms;
      const ProductOffsets batch = job.batches.offsets_of(task - piece * batches);
      multiply_each(job, static_cast<char*>(job.a.raw_data()) + (batch.a + first * step.a) * bytes,
                    static_cast<char*>(job.b.raw_data()) + (batch.b + job.b_start + first * step.b) * bytes,
                    std::min(piece_terms, terms - first),
                    static_cast<char*>(totals) + (piece * job.out.size() + batch.out) * bytes);
    });
  });
}

void multiply_on_cpu(const Device& device, const ProductJob& job) {
  if (is_too_small_for_vectors(job)) return multiply_without_vectors(device, job);
  const int wanted = product_threads(device, job);
  const Blocks blocks(job, wanted);
  const int threads = static_cast<int>(std::min<int64_t>(wanted, blocks.tasks()));
  const int64_t each = blocks.scratch_bytes();
  const auto buffers = scratch<char>(Device(), threads * each);
  multiply_by_pieces(device, job, blocks.piece_terms(), [&](void* totals) {
    for_each_small_task(threads, blocks.tasks(), [&](int64_t task, int rank) {
      blocks.run(task, buffers.get() + rank * each, static_cast<char*>(totals));
    });
  });
}

}  // namespace

ProductKernels ProductKernels::cpu() {
  return {[](const Device&, DType) { return ProductLimits{}; }, multiply_on_cpu};
}

}  // namespace isokern::detail
