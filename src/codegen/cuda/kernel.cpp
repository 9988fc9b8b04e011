#include "codegen/cuda/kernel.hpp"

#include <algorithm>

#include "codegen/cuda/access.hpp"
#include "codegen/cuda/body.hpp"
#include "codegen/cuda/fold.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

/// A warp loads and stores its stretch in one of two ways, around one copy of the body: as vectors, which the
/// lanes have in turn, or as single elements. The lanes have those in turn too, unless they must fold them.
class KernelWriter {
 public:
  KernelWriter(const Code& code, const Tiling& tiling) : code_(code), tiling_(tiling), folds_(folds(code)) {}

  std::string write() {
    find_stretch();
    std::vector<Regs> inputs = load_inputs();
    const std::vector<Regs> outputs = write_body(text_, code_, tiling_.per_thread(), inputs);
    if (folds_) {
      store_totals(outputs);
    } else {
      either_way([&] { store_vectors(outputs); }, [&] { store_singles(outputs); });
    }
    return text_.finish(ArgumentLayout(code_).bytes(), tiling_.threads);
  }

 private:
  template <class... Operands>
  Reg word(std::string_view instruction, const Operands&... operands) {
    return text_.compute(DType::uint32, instruction, operands...);
  }
  Reg header(size_t place) { return text_.argument(DType::uint32, place); }
  Reg is_below(const Reg& a, const Reg& b) { return text_.compute(DType::boolean, "setp.lt.u32", a, b); }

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

  void either_way(FunctionRef<void()> with_vectors, FunctionRef<void()> with_singles) {
    if (tiling_.width == 1) return with_singles();
    const std::string singles = text_.new_label();
    const std::string done = text_.new_label();
    text_.line("@!{} bra.uni {}", uses_vectors_, singles);
    with_vectors();
    text_.line("bra.uni {}", done);
    text_.place(singles);
    with_singles();
    text_.place(done);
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

  DType stored_input(size_t input) const { return code_.inputs[input].value_or(DType::int64); }
  Reg stride_of(size_t operand) {
    return header(ArgumentLayout::operand(operand) + offsetof(Operand, stride));
  }
  Reg count_at(size_t input, const Reg& offset) { return write_address(text_, input, DType::uint8, offset); }

  std::vector<Regs> load_inputs() {
    std::vector<Regs> inputs(code_.inputs.size(), Regs(tiling_.per_thread()));
    for (size_t input = 0; input < inputs.size(); ++input)
      std::ranges::generate(inputs[input], [&] { return text_.fresh(raw_type(stored_input(input))); });
    const auto take = [&](const std::vector<Regs>& loaded) {
      for (size_t input = 0; input < inputs.size(); ++input) {
        const std::string_view type = bits_type(raw_type(stored_input(input)));
        for (int element = 0; element < tiling_.per_thread(); ++element)
          text_.line("mov.{} {}, {}", type, inputs[input][element], loaded[input][element]);
      }
    };
    either_way([&] { take(load_vectors()); }, [&] { take(load_singles()); });
    for (size_t input = 0; input < inputs.size(); ++input) {
      for (Reg& value : inputs[input]) value = text_.from_raw(stored_input(input), value);
    }
    return inputs;
  }

  std::vector<Regs> load_singles() {
    std::vector<Regs> values = write_offsets(text_, code_, true, single_indices());
    for (size_t input = 0; input < values.size(); ++input) {
      const std::optional<DType> stored = code_.inputs[input];
      for (Reg& each : values[input])
        each =
            stored ? text_.load(*stored, write_address(text_, input, *stored, each)) : count_at(input, each);
    }
    return values;
  }

  std::vector<Regs> load_vectors() {
    struct Loaded {
      size_t input;
      Reg is_packed;
      Regs words;
      Reg repeated;
    };
    const std::vector<Regs> offsets = write_offsets(text_, code_, true, vector_indices());
    std::vector<Regs> values(offsets.size());
    std::vector<Loaded> loads;
    for (size_t input = 0; input < offsets.size(); ++input) {
      const Reg stride = stride_of(input);
      for (const Reg& offset : offsets[input]) {
        if (const std::optional<DType> stored = code_.inputs[input]) {
          const Reg is_packed = text_.compute(DType::boolean, "setp.ne.u32", stride, 0);
          const Reg address = write_address(text_, input, *stored, offset);
          loads.push_back(
              {input, is_packed,
               load_vector(text_, *stored, tiling_.width, address, fmt::format("@{} ", is_packed)),
               text_.load(*stored, address, fmt::format("@!{} ", is_packed))});
          continue;
        }
        for (int element = 0; element < tiling_.width; ++element)
          values[input].push_back(count_at(input, word("mad.lo.u32", stride, element, offset)));
      }
    }
    // Nothing waits for a load until all are under way.
    for (const Loaded& load : loads) {
      const DType stored = stored_input(load.input);
      const std::string select = fmt::format("selp.{}", bits_type(raw_type(stored)));
      for (const Reg& element : unpack_vector(text_, stored, tiling_.width, load.words))
        values[load.input].push_back(
            text_.compute(raw_type(stored), select, element, load.repeated, load.is_packed));
    }
    return values;
  }

  Reg output_address(size_t output, const Reg& offset) {
    return write_address(text_, code_.inputs.size() + output, code_.outputs[output].dtype, offset);
  }

  void store_if(const Reg& condition, size_t output, const Reg& offset, const Reg& value) {
    const DType stored = code_.outputs[output].dtype;
    const Reg address = output_address(output, offset);
    text_.line("@{} st.global.{} [{}], {}", condition, memory_type(stored), address,
               text_.to_raw(stored, value));
  }

  Regs are_present(const Regs& places) {
    Regs present;
    for (const Reg& position : places) present.push_back(is_below(position, length_));
    return present;
  }

  void store_singles(const std::vector<Regs>& values) {
    const Regs indices = positions(1);
    const std::vector<Regs> offsets = write_offsets(text_, code_, false, indices);
    const Regs present = are_present(indices);
    for (size_t output = 0; output < values.size(); ++output) {
      for (int element = 0; element < tiling_.per_thread(); ++element)
        store_if(present[element], output, offsets[output][element], values[output][element]);
    }
  }

  void store_vectors(const std::vector<Regs>& values) {
    const std::vector<Regs> offsets = write_offsets(text_, code_, false, vector_indices());
    for (size_t output = 0; output < values.size(); ++output) {
      const DType stored = code_.outputs[output].dtype;
      auto value = values[output].begin();
      for (const Reg& offset : offsets[output]) {
        Regs elements(tiling_.width);
        for (Reg& element : elements) element = text_.to_raw(stored, *value++);
        store_vector(text_, stored, output_address(output, offset), elements);
      }
    }
  }

  void store_totals(const std::vector<Regs>& values) {
    const Regs present = are_present(positions(tiling_.width));
    const Reg is_first = is_below(lane_, "1");
    for (size_t output = 0; output < values.size(); ++output)
      store_if(is_first, output, warp_,
               write_fold(text_, code_.outputs[output], tiling_, values[output], present));
  }

  const Code& code_;
  Tiling tiling_;
  bool folds_;
  Text text_;
  Reg lane_;
  Reg warp_;
  Reg length_;            ///< Of a line.
  Reg line_start_ = "0";  ///< The index of its first element.
  Reg first_;             ///< Where the warp's stretch starts in it.
  Reg uses_vectors_;
};

}  // namespace

std::string write_kernel(const Code& code, const Tiling& tiling) {
  return KernelWriter(code, tiling).write();
}

}  // namespace isokern::detail::codegen::ptx
