#include "codegen/cuda/rows.hpp"

#include "codegen/cuda/access.hpp"
#include "codegen/cuda/body.hpp"
#include "codegen/cuda/fold.hpp"
#include "codegen/cuda/thread_writer.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

/// Each warp has a stretch of the row, whose vectors its lanes have in turn. Threads past the last row, and
/// elements past a row's end, repeat real ones.
class RowWriter : ThreadWriter {
 public:
  RowWriter(const Code& code, const Tiling& tiling) : ThreadWriter(code, tiling) {}

  std::string write() {
    find_elements();
    const std::vector<Regs> inputs =
        load_inputs([&] { return indices(tiling_.width); }, [&] { return indices(1); });
    const auto fold = [&](const Instruction& each, const Regs& terms) {
      return total_of({each.type, kNoId, static_cast<Fold>(each.immediate)}, terms);
    };
    const std::vector<Regs> outputs = write_body(text_, code_, tiling_.per_thread(), inputs, fold);
    either_way([&] { store(outputs, tiling_.width); }, [&] { store(outputs, 1); });
    return text_.finish(ArgumentLayout(code_).bytes(), tiling_.threads);
  }

 private:
  void find_elements() {
    const Reg thread = word("mov.u32", "%tid.x");
    const Reg block = word("mov.u32", "%ctaid.x");
    const Reg lane_bits = header(offsetof(Header, lane_bits));
    const Reg length = header(offsetof(Header, line_length));
    lanes_ = word("shl.b32", 1, lane_bits);
    lane_ = word("and.b32", thread, word("sub.u32", lanes_, 1));
    first_lane_ = word("sub.u32", word("and.b32", thread, kLanes - 1), lane_);
    warps_ = header(offsetof(Header, warps_per_line));
    has_block_ = is_below("1", warps_);
    warp_ = word("selp.u32", word("shr.u32", thread, 5), 0, has_block_);
    const Reg rows_in_block = word("shr.u32", kThreadsOfShortRows, lane_bits);
    const Reg short_row = word("mad.lo.u32", block, rows_in_block, word("shr.u32", thread, lane_bits));
    const Reg row = word("selp.u32", block, short_row, has_block_);
    is_real_ = is_below(row, header(offsetof(Header, lines)));
    row_start_ = word("selp.u32", word("mul.lo.u32", row, length), 0, is_real_);
    uses_vectors_ = is_below("0", header(offsetof(Header, vector_end)));
    length_ = word("selp.u32", length, 0, is_real_);
    first_ = word("mad.lo.u32", lane_, tiling_.width, word("mul.lo.u32", warp_, tiling_.per_warp()));
  }

  Reg position(int element) {
    const int vector = element / tiling_.width;
    return word("add.u32", word("mad.lo.u32", lanes_, vector * tiling_.width, first_),
                element % tiling_.width);
  }

  Reg is_present(int element) { return is_below(position(element), length_); }

  /// Of every `step`-th element.
  Regs indices(int step) {
    Regs all;
    for (int element = 0; element < tiling_.per_thread(); element += step)
      all.push_back(word("add.u32", row_start_, word("selp.u32", position(element), 0, is_present(element))));
    return all;
  }

  /// Combines each of `totals` over the row's lanes, and leaves the results in the first.
  void combine_lanes(const Code::Output& fold, const Regs& totals) {
    const std::string done = text_.new_label();
    for (int distance = 1; distance < kLanes; distance *= 2) {
      text_.line("@!{} bra.uni {}", is_below(std::to_string(distance), lanes_), done);
      for (const Reg& total : totals) {
        const Reg both =
            combine(text_, fold, total, shuffled(text_, fold.dtype, total, "down", std::to_string(distance)));
        text_.line("mov.{} {}, {}", bits_type(fold.dtype), total, both);
      }
    }
    text_.place(done);
  }

  /// Every warp works out the whole row's total from those of all warps.
  void combine_warps(const Code::Output& fold, const Reg& total) {
    const std::string_view type = bits_type(fold.dtype);
    const std::string done = text_.new_label();
    text_.line("@!{} bra.uni {}", has_block_, done);
    const std::string name = "totals" + done;
    text_.declare(fmt::format(".shared .align 8 .{} {}[{}]", type, name, kLanes));
    const auto slot = [&](const Reg& warp) {
      return word("mad.lo.u32", warp, itemsize(fold.dtype), word("mov.u32", name));
    };
    const Reg own = slot(warp_);
    text_.line("@{} st.shared.{} [{}], {}", is_below(lane_, "1"), type, own, total);
    text_.line("bar.sync 0");
    text_.line("mov.{} {}, {}", type, total, identity_of(fold));
    const Reg other = slot(lane_);
    text_.line("@{} ld.shared.{} {}, [{}]", is_below(lane_, warps_), type, total, other);
    combine_lanes(fold, {total});
    text_.place(done);
  }

  Reg total_of(const Code::Output& fold, const Regs& terms) {
    const std::string select = fmt::format("selp.{}", bits_type(fold.dtype));
    Regs totals;
    for (int first = 0; first < tiling_.per_thread(); first += tiling_.width) {
      Regs padded;
      for (int element = first; element < first + tiling_.width; ++element)
        padded.push_back(
            text_.compute(fold.dtype, select, terms[element], identity_of(fold), is_present(element)));
      totals.push_back(combine_all(text_, fold, padded));
    }
    combine_lanes(fold, totals);
    const Reg total = combine_all(text_, fold, totals);
    combine_warps(fold, total);
    return shuffled(text_, fold.dtype, total, "idx", first_lane_);
  }

  void store(const std::vector<Regs>& values, int step) {
    const std::vector<Regs> offsets = write_offsets(text_, code_, false, indices(step));
    for (size_t output = 0; output < values.size(); ++output) {
      if (code_.outputs[output].is_per_row) {
        const Reg leads = text_.compute(DType::boolean, "setp.eq.and.u32", first_, 0, is_real_);
        store_if(leads, output, offsets[output][0], values[output][0]);
        continue;
      }
      for (int k = 0; k * step < tiling_.per_thread(); ++k) {
        if (step == 1) {
          store_if(is_present(k), output, offsets[output][k], values[output][k]);
          continue;
        }
        const std::string skipped = text_.new_label();
        text_.line("@!{} bra {}", is_present(k * step), skipped);
        store_one_vector(output, offsets[output][k], values[output], k);
        text_.place(skipped);
      }
    }
  }

  Reg lanes_;       ///< Of a warp that share a row: a power of two.
  Reg lane_;        ///< Among those.
  Reg first_lane_;  ///< Of those, within the warp.
  Reg warps_;
  Reg warp_;
  Reg has_block_;
  Reg is_real_;
  Reg row_start_;
  Reg length_;  ///< 0 past the last row.
  Reg first_;   ///< The position of the thread's first element in the row.
};

}  // namespace

std::string write_row_kernel(const Code& code, const Tiling& tiling) {
  return RowWriter(code, tiling).write();
}

}  // namespace isokern::detail::codegen::ptx
