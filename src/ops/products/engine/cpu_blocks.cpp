#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/moves/planes.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/products/engine/cpu_plan.hpp"
#include "ops/products/engine/kernels.hpp"
#include "ops/products/tuning.hpp"

// For each chain a task packs its block's part of `b`, which then stays in the second cache while strips of
// `a` go by.
namespace isokern::detail {
namespace {

/// Takes the fastest digit off an index. Small tasks would feel a division that is not needed.
int64_t take_digit(int64_t& index, int64_t extent) {
  if (extent == 1) return 0;
  if (index < extent) return std::exchange(index, 0);
  return std::exchange(index, index / extent) % extent;
}

/// Calls `body(at, count, offsets)` for each stretch of the walk's first loop among `total` indices.
template <class Body>
void for_each_run(const ProductWalk& walk, int64_t first, int64_t total, const Body& body) {
  if (walk.is_linear()) return body(0, total, walk[0].step * first);
  for (int64_t at = 0; at < total;) {
    const int64_t count = std::min(total - at, walk[0].extent - (first + at) % walk[0].extent);
    body(at, count, walk.offsets_of(first + at));
    at += count;
  }
}

class BlockMultiplier {
  using Route = CpuProduct::Route;

 public:
  BlockMultiplier(const ProductJob& job, const CpuProduct& plan, const CpuProductKernels& kernels)
      : job_(job),
        plan_(plan),
        kernels_(kernels),
        bytes_(itemsize(job.dtype())),
        a_terms_(job.terms.merged_without_b()),
        out_columns_(job.columns.merged_without_b()),
        // An odd number of cache lines spreads rows over the sets.
        pitch_((ceil_div(plan.columns * bytes_, 64) | 1) * 64 / bytes_),
        b_pitch_(plan.route == Route::packed ? pitch_ : kernels.tile_columns),
        b_at_(std::min(plan.rows, tuning::products::kStripRows) * kPackedRowPitch),
        strip_at_(b_at_ + rounded_up(std::min(kChainLength, job.terms.count()) * b_pitch_, 16)),
        stack_at_(strip_at_ + std::min(plan.rows, tuning::products::kStripRows) * pitch_) {}

  /// A thread's: the packed `a` and `b`, a strip of finished outputs, and the stack of totals.
  int64_t scratch_bytes() const {
    return plan_.route == Route::each
               ? 0
               : (stack_at_ + stack_levels(plan_.piece_terms) * plan_.rows * pitch_) * bytes_;
  }

  void run(int64_t task, char* scratch, void* totals) const {
    const int64_t row = take_digit(task, plan_.row_blocks) * plan_.rows;
    const int64_t column = take_digit(task, plan_.column_blocks) * plan_.columns;
    const ProductOffsets batch = job_.batches.offsets_of(take_digit(task, job_.batches.count()));
    const Block block{.a = at(job_.a.raw_data(), batch.a + row * job_.rows.step.a),
                      .b = at(job_.b.raw_data(), batch.b + job_.b_start),
                      .out = at(totals, task * job_.out.size() + batch.out + row * job_.rows.step.out),
                      .rows = std::min(plan_.rows, job_.rows.extent - row),
                      .first_column = column,
                      .columns = std::min(plan_.columns, job_.columns.count() - column),
                      .scratch = scratch};
    const int64_t first = task * plan_.piece_terms;
    const int64_t end = std::min(first + plan_.piece_terms, job_.terms.count());
    if (plan_.route == Route::each) {
      const ProductOffsets start = job_.terms[0].step * first;
      return kernels_.multiply_each(job_, at(block.a, start.a), at(block.b, start.b), end - first, block.out);
    }
    for (int64_t term = first; term < end; term += kChainLength) {
      const auto number = static_cast<uint64_t>((term - first) / kChainLength);
      add_chain(block, {term, std::min(kChainLength, end - term), number, term + kChainLength >= end});
    }
  }

 private:
  struct Block {
    char* a;
    char* b;
    char* out;
    int64_t rows;
    int64_t first_column;
    int64_t columns;
    char* scratch;
  };

  struct Chain {
    int64_t first;
    int64_t terms;
    uint64_t number;  ///< Within its piece.
    bool is_last;
  };

  char* at(void* base, int64_t offset) const { return static_cast<char*>(base) + offset * bytes_; }

  void move(const moves::Axis& inner, const moves::Axis& outer, const char* from, char* to,
            moves::FarSide far) const {
    if (inner.input == 1 && inner.output == 1 &&
        inner.extent * outer.extent <= tuning::products::kSmallPlaneElements)
      return planes_.copy_runs({inner, outer, bytes_, far.is_source, false}, from, to);
    moves::Box box;
    box.add(inner);
    box.add(outer);
    moves::move_box(moves::merged(box), bytes_, from, to, far);
  }

  /// So many of the block's columns from `first` on, and zeros up to a whole vector.
  void pack_b(const Block& block, const Chain& chain, int64_t first, int64_t columns) const {
    char* const to = at(block.scratch, b_at_);
    first += block.first_column;
    if (job_.has_patches)
      return kernels_.gather(job_, {block.b, first, columns, chain.first, chain.terms}, to, b_pitch_);
    const int64_t step = job_.terms[0].step.b;
    const auto pack = [&](int64_t column, int64_t count, const ProductOffsets& run) {
      move({count, job_.columns[0].step.b, 1}, {chain.terms, step, b_pitch_},
           at(block.b, run.b + chain.first * step), at(to, column), {true, job_.b.size_bytes()});
    };
    for_each_run(job_.columns, first, columns, pack);
    static constexpr char kZeros[64] = {};
    if (const int64_t spare = -columns & (kernels_.lanes - 1); spare > 0)
      move({spare, 1, 1}, {chain.terms, 0, b_pitch_}, kZeros, at(to, columns), {true, 0});
  }

  void pack_a(const Block& block, const Chain& chain, int64_t row, int64_t rows) const {
    const int64_t step = job_.rows.step.a;
    const auto pack = [&](int64_t term, int64_t count, const ProductOffsets& run) {
      move({count, a_terms_[0].step.a, 1}, {rows, step, kPackedRowPitch}, at(block.a, run.a + row * step),
           at(block.scratch, term), {true, job_.a.size_bytes()});
    };
    for_each_run(a_terms_, chain.first, chain.terms, pack);
  }

  void store_strip(const Block& block, int64_t row, int64_t rows) const {
    const int64_t step = job_.rows.step.out;
    const auto store = [&](int64_t column, int64_t count, const ProductOffsets& run) {
      move({count, 1, out_columns_[0].step.out}, {rows, pitch_, step}, at(block.scratch, strip_at_ + column),
           at(block.out, run.out + row * step), {false, job_.out.size_bytes()});
    };
    for_each_run(out_columns_, block.first_column, block.columns, store);
  }

  void add_chain(const Block& block, const Chain& chain) const {
    // As in Carry::push, a chain completes the blocks that the lowest ones of its number name.
    const int level = std::countr_one(chain.number);
    if (plan_.route == Route::packed) pack_b(block, chain, 0, block.columns);
    for (int64_t row = 0; row < block.rows; row += tuning::products::kStripRows) {
      const int64_t rows = std::min(tuning::products::kStripRows, block.rows - row);
      char* const stack = at(block.scratch, stack_at_ + row * pitch_);
      const ChainTile corner{
          .a = block.scratch,
          .b = at(block.scratch, b_at_),
          .b_pitch = b_pitch_,
          .ahead = tuning::products::kTermsAhead * b_pitch_,
          .terms = chain.terms,
          .pitch = pitch_,
          .sums = chain.is_last ? at(block.scratch, strip_at_) : at(stack, level * plan_.rows * pitch_),
          .stack = stack,
          .level_size = plan_.rows * pitch_,
          .levels = chain.is_last ? chain.number : (uint64_t{1} << level) - 1};
      pack_a(block, chain, row, rows);
      if (plan_.route == Route::packed) {
        cover(corner, rows, block.columns);
      } else {
        multiply_thin(block, chain, corner);
      }
      if (chain.is_last) store_strip(block, row, rows);
    }
  }

  /// Reads whole vectors in place, and packs what they leave.
  void multiply_thin(const Block& block, const Chain& chain, ChainTile corner) const {
    const bool turns = plan_.route == Route::along_terms;
    const int64_t in_place = turns && chain.terms % kernels_.lanes != 0 ? 0 : block.columns & -kernels_.lanes;
    for (int64_t column = in_place; column < block.columns; column += b_pitch_) {
      const int64_t columns = std::min(b_pitch_, block.columns - column);
      pack_b(block, chain, column, columns);
      cover(with_sums_at(corner, column), block.rows, columns);
    }
    const int64_t column_step = job_.columns[0].step.b;
    const int64_t term_step = job_.terms[0].step.b;
    corner.b = at(block.b, block.first_column * column_step + chain.first * term_step);
    corner.b_pitch = turns ? column_step : term_step;
    if (turns) return cover(corner, block.rows, in_place, true);
    corner.ahead = tuning::products::kBytesAhead / bytes_;
    for (int64_t term = 0; term < chain.terms; term += tuning::products::kStreamedRows) {
      ChainTile part = corner;
      part.a += term * bytes_;
      part.b += term * term_step * bytes_;
      part.terms = std::min(tuning::products::kStreamedRows, chain.terms - term);
      part.continues = term > 0;
      if (term + tuning::products::kStreamedRows < chain.terms) part.levels = 0;
      cover(part, block.rows, in_place);
    }
  }

  ChainTile with_sums_at(ChainTile tile, int64_t offset) const {
    tile.sums += offset * bytes_;
    tile.stack += offset * bytes_;
    return tile;
  }

  /// Covers so many rows and columns with tiles, of which `corner` is the first.
  void cover(const ChainTile& corner, int64_t rows, int64_t columns, bool turns = false) const {
    constexpr auto kHeights = CpuProductKernels::kTileRows;
    for (int64_t row = 0, size = 0; row < rows; row += kHeights[size]) {
      while (row + kHeights[size] > rows) ++size;
      ChainTile tile = with_sums_at(corner, row * pitch_);
      tile.a += row * kPackedRowPitch * bytes_;
      for (int64_t left = columns; left > 0;) {
        const bool is_wide = !turns && left > kernels_.tile_columns - kernels_.lanes;
        const int64_t width = is_wide ? kernels_.tile_columns : kernels_.lanes;
        (is_wide ? kernels_.wide : (turns ? kernels_.turning : kernels_.narrow))[size](tile);
        tile.b += width * (turns ? tile.b_pitch : 1) * bytes_;
        tile.sums += width * bytes_;
        tile.stack += width * bytes_;
        left -= width;
      }
    }
  }

  const ProductJob& job_;
  const CpuProduct& plan_;
  const CpuProductKernels& kernels_;
  const moves::PlaneKernels& planes_ = moves::PlaneKernels::best();
  int64_t bytes_;
  ProductWalk a_terms_;
  ProductWalk out_columns_;
  int64_t pitch_;  // Of sums.
  int64_t b_pitch_;
  // Within a thread's scratch memory.
  int64_t b_at_;
  int64_t strip_at_;
  int64_t stack_at_;
};

void multiply_on_cpu(const Device& device, const ProductJob& job) {
  const CpuProductKernels& kernels = CpuProductKernels::of(job.dtype());
  const CpuProduct plan(device, job, kernels);
  const BlockMultiplier multiplier(job, plan, kernels);
  const int64_t each = multiplier.scratch_bytes();
  const auto buffers = each > 0 ? scratch<char>(Device(), plan.threads * each) : nullptr;
  // Tasks may be tiny, so many go to a thread at once.
  const int64_t group = ceil_div(plan.tasks, 64 * int64_t{plan.threads});
  multiply_by_pieces(device, job, plan.piece_terms, [&](void* totals) {
    for_each_task(plan.threads, ceil_div(plan.tasks, group), [&](int64_t index, int rank) {
      for (int64_t task = index * group; task < std::min((index + 1) * group, plan.tasks); ++task)
        multiplier.run(task, buffers.get() + rank * each, totals);
    });
  });
}

}  // namespace

ProductKernels ProductKernels::cpu() {
  return {[](const Device&, DType) { return ProductLimits{}; }, multiply_on_cpu};
}

}  // namespace isokern::detail
