#include "codegen/cuda/kernel.hpp"

#include "codegen/cuda/access.hpp"
#include "codegen/cuda/body.hpp"
#include "codegen/cuda/fold.hpp"
#include "codegen/cuda/thread_writer.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

/// A warp loads and stores its stretch in one of two ways, around one copy of the body: as vectors, which the
/// lanes have in turn, or as single elements. The lanes have those in turn too, unless they must fold them.
class KernelWriter : ThreadWriter {
 public:
  KernelWriter(const Code& code, const Tiling& tiling) : ThreadWriter(code, tiling), folds_(folds(code)) {}

  std::string write() {
    find_stretch();
    std::vector<Regs> inputs =
        load_inputs([&] { return vector_indices(); }, [&] { return single_indices(); });
    const std::vector<Regs> outputs = write_body(text_, code_, tiling_.per_thread(), inputs);
    if (folds_) {
      store_totals(outputs);
    } else {
      either_way([&] { store_vectors(outputs); }, [&] { store_singles(outputs); });
    }
    return text_.finish(ArgumentLayout(code_).bytes(), tiling_.threads, tiling_.resident_blocks);
  }

 private:
  void find_stretch() {
    const Reg thread = word("mov.u32", "%tid.x");
    lane_ = word("and.b32", thread, kLanes - 1);
    warp_ =
        word("mad.lo.u32", word("mov.u32", "%ctaid.x"), tiling_.threads / kLanes, word("shr.u32", thread, 5));
    length_ = header(offsetof(Header, line_length));
    if (folds_) {
      text_.line("@!{} ret", is_below(warp_, header(offsetof(Header, warps))));
      constexpr size_t kDivisor = offsetof(Header, line_of_warp);
      const Reg multiplier = header(kDivisor + offsetof(Divisor, multiplier));
      const Reg line = write_quotient(text_, warp_, multiplier, header(kDivisor + offsetof(Divisor, shift)));
      const Reg earlier_warps = word("mul.lo.u32", line, header(offsetof(Header, warps_per_line)));
      line_start_ = word("mul.lo.u32", line, length_);
      first_ = word("mul.lo.u32", word("sub.u32", warp_, earlier_warps), tiling_.per_warp());
    } else {
      first_ = word("mul.lo.u32", warp_, tiling_.per_warp());
    }
    uses_vectors_ =
        is_below(word("add.u32", first_, tiling_.per_warp() - 1), header(offsetof(Header, vector_end)));
  }

  /// Where the thread's elements are in the line, if the lanes take turns with runs of so many.
  Regs positions(int run) {
    const Reg own = word("mad.lo.u32", lane_, run, first_);
    Regs all;
    for (int element = 0; element < tiling_.per_thread(); ++element)
      all.push_back(word("add.u32", own, element / run * run * kLanes + element % run));
    return all;
  }

  Regs vector_indices() {
    const Reg own = word("mad.lo.u32", lane_, tiling_.width, word("add.u32", first_, line_start_));
    Regs all;
    for (int vector = 0; vector < tiling_.vectors; ++vector)
      all.push_back(word("add.u32", own, vector * tiling_.width * kLanes));
    return all;
  }

  /// Elements past the end repeat a real one, so they need no care in loops and faults. Without a fold that
  /// must be the thread's own, since another may have been overwritten.
  Regs single_indices() {
    Regs all = positions(folds_ ? tiling_.width : 1);
    if (!folds_) text_.line("@!{} ret", is_below(all[0], length_));
    const Reg repeated = folds_ ? first_ : all[0];
    for (size_t element = folds_ ? 0 : 1; element < all.size(); ++element)
      all[element] = word("selp.u32", all[element], repeated, is_below(all[element], length_));
    for (Reg& position : all) position = word("add.u32", position, line_start_);
    return all;
  }

  Regs are_present(const Regs& places) {
    Regs present;
    for (const Reg& position : places) present.push_back(is_below(position, length_));
    return present;
  }

  /// Ends the thread if it stores.
  void store_if_interleaved(const std::vector<Regs>& values, const Regs& offsets, const Regs& present) {
    const std::string apart = text_.new_label();
    text_.line("@{} bra.uni {}", is_below(header(offsetof(Header, interleaves)), "1"), apart);
    const DType stored = code_.outputs[0].dtype;
    for (int element = 0; element < tiling_.per_thread(); ++element) {
      text_.line("@!{} ret", present[element]);
      Regs vector;
      for (const Regs& output : values) vector.push_back(text_.to_raw(stored, output[element]));
      store_vector(text_, stored, output_address(0, offsets[element]), vector);
    }
    text_.line("ret");
    text_.place(apart);
  }

  void store_singles(const std::vector<Regs>& values) {
    const Regs indices = positions(1);
    const std::vector<Regs> offsets = write_offsets(text_, code_, false, indices);
    const Regs present = are_present(indices);
    if (may_interleave(code_)) store_if_interleaved(values, offsets[0], present);
    for (size_t output = 0; output < values.size(); ++output) {
      for (int element = 0; element < tiling_.per_thread(); ++element)
        store_if(present[element], output, offsets[output][element], values[output][element]);
    }
  }

  void store_vectors(const std::vector<Regs>& values) {
    const std::vector<Regs> offsets = write_offsets(text_, code_, false, vector_indices());
    for (size_t output = 0; output < values.size(); ++output) {
      for (int vector = 0; vector < tiling_.vectors; ++vector)
        store_one_vector(output, offsets[output][vector], values[output], vector);
    }
  }

  void store_totals(const std::vector<Regs>& values) {
    const Regs present = are_present(positions(tiling_.width));
    const Reg is_first = is_below(lane_, "1");
    for (size_t output = 0; output < values.size(); ++output)
      store_if(is_first, output, warp_,
               write_fold(text_, code_.outputs[output], tiling_, values[output], present));
  }

  bool folds_;
  Reg lane_;
  Reg warp_;
  Reg length_;            ///< Of a line.
  Reg line_start_ = "0";  ///< The index of its first element.
  Reg first_;             ///< Where the warp's stretch starts in it.
};

}  // namespace

std::string write_kernel(const Code& code, const Tiling& tiling) {
  return KernelWriter(code, tiling).write();
}

}  // namespace isokern::detail::codegen::ptx
