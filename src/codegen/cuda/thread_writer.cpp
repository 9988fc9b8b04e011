#include "codegen/cuda/thread_writer.hpp"

#include <algorithm>

#include "codegen/cuda/access.hpp"

namespace isokern::detail::codegen::ptx {

void ThreadWriter::either_way(FunctionRef<void()> with_vectors, FunctionRef<void()> with_singles) {
  if (tiling_.width == 1) return with_singles();
  branch(uses_vectors_, with_vectors, with_singles);
}

void ThreadWriter::branch(const Reg& condition, FunctionRef<void()> if_so, FunctionRef<void()> if_not) {
  const std::string otherwise = text_.new_label();
  const std::string done = text_.new_label();
  text_.line("@!{} bra.uni {}", condition, otherwise);
  if_so();
  text_.line("bra.uni {}", done);
  text_.place(otherwise);
  if_not();
  text_.place(done);
}

DType ThreadWriter::stored_input(size_t input) const { return code_.inputs[input].value_or(DType::int64); }
Reg ThreadWriter::stride_of(size_t operand) {
  return header(ArgumentLayout::operand(operand) + offsetof(Operand, stride));
}
Reg ThreadWriter::count_at(size_t input, const Reg& offset) {
  return write_address(text_, input, DType::uint8, offset);
}

std::vector<Regs> ThreadWriter::load_inputs(FunctionRef<Regs()> vector_indices,
                                            FunctionRef<Regs()> single_indices) {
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
  const auto with_vectors = [&] {
    const Regs indices = vector_indices();
    branch(
        is_below("0", header(offsetof(Header, are_inputs_flat))), [&] { take(load_flat(indices)); },
        [&] { take(load_vectors(indices)); });
  };
  either_way(with_vectors, [&] { take(load_singles(single_indices())); });
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (Reg& value : inputs[input]) value = text_.from_raw(stored_input(input), value);
  }
  return inputs;
}

std::vector<Regs> ThreadWriter::load_singles(const Regs& indices) {
  std::vector<Regs> values = write_offsets(text_, code_, true, indices);
  for (size_t input = 0; input < values.size(); ++input) {
    const std::optional<DType> stored = code_.inputs[input];
    for (Reg& each : values[input])
      each = stored ? text_.load(*stored, write_address(text_, input, *stored, each)) : count_at(input, each);
  }
  return values;
}

std::vector<Regs> ThreadWriter::load_flat(const Regs& indices) {
  std::vector<Regs> values(code_.inputs.size());
  for (size_t input = 0; input < values.size(); ++input) {
    const std::optional<DType> stored = code_.inputs[input];
    for (const Reg& index : indices) {
      if (stored) {
        const Regs words =
            load_vector(text_, *stored, tiling_.width, write_address(text_, input, *stored, index), "");
        std::ranges::copy(unpack_vector(text_, *stored, tiling_.width, words),
                          std::back_inserter(values[input]));
        continue;
      }
      for (int element = 0; element < tiling_.width; ++element)
        values[input].push_back(count_at(input, word("add.u32", index, element)));
    }
  }
  return values;
}

std::vector<Regs> ThreadWriter::load_vectors(const Regs& indices) {
  struct Loaded {
    size_t input;
    Reg is_packed;
    Regs words;
    Reg repeated;
  };
  const std::vector<Regs> offsets = write_offsets(text_, code_, true, indices);
  std::vector<Regs> values(offsets.size());
  std::vector<Loaded> loads;
  for (size_t input = 0; input < offsets.size(); ++input) {
    const Reg stride = stride_of(input);
    for (const Reg& offset : offsets[input]) {
      if (const std::optional<DType> stored = code_.inputs[input]) {
        const Reg is_packed = text_.compute(DType::boolean, "setp.ne.u32", stride, 0);
        const Reg address = write_address(text_, input, *stored, offset);
        loads.push_back({input, is_packed,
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

Reg ThreadWriter::output_address(size_t output, const Reg& offset) {
  return write_address(text_, code_.inputs.size() + output, code_.outputs[output].dtype, offset);
}

void ThreadWriter::store_if(const Reg& condition, size_t output, const Reg& offset, const Reg& value) {
  const DType stored = code_.outputs[output].dtype;
  const Reg address = output_address(output, offset);
  text_.line("@{} st.global.{} [{}], {}", condition, memory_type(stored), address,
             text_.to_raw(stored, value));
}

void ThreadWriter::store_one_vector(size_t output, const Reg& offset, const Regs& values, int vector) {
  const DType stored = code_.outputs[output].dtype;
  Regs elements;
  for (int k = 0; k < tiling_.width; ++k)
    elements.push_back(text_.to_raw(stored, values[vector * tiling_.width + k]));
  store_vector(text_, stored, output_address(output, offset), elements);
}

}  // namespace isokern::detail::codegen::ptx
