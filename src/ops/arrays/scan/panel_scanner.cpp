#include "ops/arrays/scan/panel_scanner.hpp"

#include <cstring>

#include "isokern/detail/threads.hpp"
#include "ops/arrays/reduce/tile_reducer.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

/// Heads are laid out as the output is, unless all lines share them.
Walk heads_along(const ArrayOperands& operands) {
  const Walk::Axis& along = operands.along.axes[0];
  return {1, {{along.extent, operands.heads_shared ? 1 : along.output, 0}}};
}

Panel heads_panel(Panel panel, bool shared) {
  panel.lanes.input = shared ? 0 : panel.lanes.output;
  panel.strips.input = shared ? 0 : panel.strips.output;
  panel.origin.input = shared ? 0 : panel.origin.output;
  return panel;
}

/// The lines of `values`, with the identity before their last head, have their segmented totals.
template <class Word>
void mask_before_heads(const Tile& values, const Tile& heads, Word identity, const Tile& masked,
                       Word* has_head) {
  for (int64_t strip = 0; strip < values.strips; ++strip) {
    for (int64_t lane = 0; lane < values.lanes; ++lane) {
      const Word* flags = heads.line<Word>(strip, lane);
      const Word* __restrict from = values.line<Word>(strip, lane);
      Word* __restrict to = masked.line<Word>(strip, lane);
      const int64_t length = values.length;
      const int64_t step = heads.step;
      int64_t last = length - 1;
#pragma GCC unroll 8
      for (; last > 0; --last) {
        if (flags[last * step] != 0) break;
      }
      *has_head++ = flags[last * step];
      const int64_t from_step = values.step;
      for (int64_t i = 0; i < last; ++i) to[i * step] = identity;
      for (int64_t i = last; i < length; ++i) to[i * step] = from[i * from_step];
    }
  }
}

TileScan tile_scan_for(const ArrayOperands& operands, const OperatorBits& bits) {
  TileScan scan;
  scan.exclusive = operands.exclusive;
  scan.flip = bits.flip;
  scan.initial = operands.has_initial ? operands.initial_bits : bits.identity;
  // A sum shows its identity as +0.
  scan.segment_output = operands.op == Op::sum ? 0 : bits.identity;
  scan.first_output = operands.has_initial ? operands.initial_bits : scan.segment_output;
  return scan;
}

}  // namespace

void scan_short_row(const ArrayOperands& operands) {
  const auto kernels = TileScanKernels::best(operands.dtype, operands.op, false);
  TileScan scan = tile_scan_for(operands, kernels.bits);
  scan.input = {.data = const_cast<void*>(operands.input), .length = operands.along.count(), .step = 1};
  scan.output = {.data = operands.output, .length = scan.input.length, .step = 1};
  scan.continues = false;
  with_standard_floats([&] { kernels.rows(scan); });
}

PanelScanner::PanelScanner(const ArrayOperands& operands, Layout layout)
    : operands_(operands),
      layout_(layout),
      size_(operands.lines.count() * operands.along.count()),
      bytes_(itemsize(operands.dtype)),
      kernels_(TileScanKernels::best(operands.dtype, operands.op, operands.heads != nullptr)),
      reader_(operands.input, operands.input_dtype, operands.dtype, operands.along, size_),
      heads_reader_(
          operands.heads, DType::boolean,
          operands.heads == nullptr ? DType::boolean : (bytes_ == 4 ? DType::uint32 : DType::uint64),
          heads_along(operands), size_),
      writer_(operands.output, operands.dtype, operands.output_dtype, operands.along.axes[0].output, size_,
              operands.op != Op::sum),
      scan_(tile_scan_for(operands, kernels_.bits)) {}

void PanelScanner::begin(const Panel& panel, const void* state) {
  panel_ = panel;
  const int64_t strip_pitch = padded_lanes(panel.lanes.extent);
  scan_.carry = {nullptr, strip_pitch, strip_pitch * panel.strips.extent, 0};
  scan_.carry.rows = carry_.reserve(carry_bytes());
  if (state != nullptr) resume(state);
}

int64_t PanelScanner::carry_bytes() const {
  const int64_t levels = highest_bit(operands_.position + operands_.along.count()) + 1;
  return (PanelCarry::kTotals + levels) * scan_.carry.pitch * bytes_;
}

PanelCarry PanelScanner::snapshot(Buffer& memory) const {
  PanelCarry copy = scan_.carry;
  if (copy.count > 0) copy.rows = std::memcpy(memory.reserve(carry_bytes()), copy.rows, carry_bytes());
  return copy;
}

void PanelScanner::join(const Panel& panel, const PanelCarry& carry) {
  begin(panel, nullptr);
  scan_.carry.count = carry.count;
  if (carry.count > 0) std::memcpy(scan_.carry.rows, carry.rows, carry_bytes());
}

void PanelScanner::load(Block block) {
  block_ = block;
  scan_.input = reader_.read(panel_, block.offset, block.size, layout_);
  if (operands_.heads == nullptr) return;
  const Tile& heads = scan_.heads =
      heads_reader_.read_copy(heads_panel(panel_, operands_.heads_shared), block.offset, block.size, layout_);
  if (operands_.position + block.offset > 0) return;
  // The first element is never a head, so that the initial value reaches it.
  for (int64_t line = 0; line < heads.lines(); ++line)
    std::memset(static_cast<char*>(heads.data) + line * heads.lane_stride * bytes_, 0, bytes_);
}

void PanelScanner::summarise(void* summary) {
  Tile values = scan_.input;
  if (operands_.heads != nullptr) {
    values =
        Tile::packed(masked_.reserve(panel_.lines() * block_.size * bytes_), panel_, block_.size, layout_);
    visit_working_word(operands_.dtype, [&]<class Word>(Word) {
      mask_before_heads<Word>(scan_.input, scan_.heads, kernels_.bits.identity, values,
                              static_cast<Word*>(summary) + panel_.lines());
    });
  }
  reduce_tile(TileReduceKernels::best(operands_.dtype, operands_.op, operands_.dtype), values, layout_, false,
              scratch_, summary);
}

void PanelScanner::scan(Block upcoming) {
  scan_.output = writer_.open(panel_, block_.offset, block_.size, layout_);
  scan_.continues = operands_.state != nullptr || block_.offset + block_.size < operands_.along.count();
  scan_.streams = size_ * bytes_ > tuning::scan::kCachedOutputBytes && operands_.output != operands_.input &&
                  !writer_.will_copy() && (panel_.lines() == 1 || operands_.along.count() * bytes_ % 64 == 0);
  scan_.prefetcher = prefetcher_for(upcoming);
  (layout_ == Layout::rows ? kernels_.rows : kernels_.columns)(scan_);
  scan_.carry.count += block_.size;
  writer_.commit();
}

Prefetcher PanelScanner::prefetcher_for(Block upcoming) const {
  const int64_t step = operands_.along.axes[0].input;
  const int64_t bytes = itemsize(operands_.input_dtype);
  const bool is_one_run = step == panel_.lines() && (step == 1 || panel_.lanes.input == 1);
  if (!is_one_run || size_ * bytes <= tuning::scan::kNearBytes) return {nullptr, 0};
  return {static_cast<const char*>(operands_.input) + (panel_.origin.input + upcoming.offset * step) * bytes,
          upcoming.size * step * bytes};
}

// A block's total passes through the kernel for columns as one heavy element.
void PanelScanner::skip(const void* summary, int64_t size) {
  char* words = static_cast<char*>(const_cast<void*>(summary));
  TileScan scan = scan_;
  scan.input = Tile::packed(words, panel_, 1, Layout::columns);
  scan.heads = Tile::packed(words + panel_.lines() * bytes_, panel_, 1, Layout::columns);
  scan.output = Tile::packed(scratch_.reserve(panel_.lines() * bytes_), panel_, 1, Layout::columns);
  scan.weight = size;
  scan.continues = true;
  kernels_.columns(scan);
  scan_.carry.count += size;
}

void PanelScanner::resume(const void* state) {
  visit_scan_operator(operands_.dtype, operands_.op, operands_.heads != nullptr,
                      [&]<class Operator>(const Operator&) {
                        using Word = BitsOf<typename Operator::Element>;
                        const auto& carry = *static_cast<const Carry<typename Operator::Value>*>(state);
                        for (int64_t rest = carry.count; rest != 0;) {
                          const int level = highest_bit(rest);
                          Word summary[2] = {};
                          std::memcpy(summary, &carry.totals[level], sizeof(Word));
                          if constexpr (kIsSegmented<Operator>) summary[1] = carry.totals[level].head;
                          skip(summary, int64_t{1} << level);
                          rest -= int64_t{1} << level;
                        }
                      });
}

// The largest block takes what belongs to none in particular: an exact scan's one total, and the mark of a
// head.
void PanelScanner::save(void* state) const {
  visit_scan_operator(
      operands_.dtype, operands_.op, operands_.heads != nullptr, [&]<class Operator>(const Operator& op) {
        using Word = BitsOf<typename Operator::Element>;
        const auto word_in = [&](int row) { return scan_.carry.of<Word>(0, 0)[row * scan_.carry.pitch]; };
        auto& carry = *static_cast<Carry<typename Operator::Value>*>(state);
        carry.count = scan_.carry.count;
        const int top = highest_bit(carry.count);
        for (int64_t rest = carry.count; rest != 0; rest &= rest - 1) {
          const int level = lowest_bit(rest);
          carry.totals[level] = op.identity();
          if (!Nested<Operator> && level != top) continue;
          const Word bits = word_in(PanelCarry::kTotals + (Nested<Operator> ? level : 0)) ^ scan_.flip;
          std::memcpy(&carry.totals[level], &bits, sizeof(bits));
        }
        if constexpr (kIsSegmented<Operator>)
          carry.totals[top].head = word_in(PanelCarry::kRestarted) != 0 ? 1 : 0;
      });
}

}  // namespace isokern::detail::tiles
