#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace isokern::testing {

/// Runs the PTX of src/ops/dsp/fft/ptx on host memory, since CI has no GPU. It throws for a race in shared
/// memory, and for an access outside it.
class PtxMachine {
 public:
  PtxMachine(const std::string& ptx, int threads, int shared_bytes)
      : threads_(threads), shared_(shared_bytes), uses_(shared_bytes / sizeof(float)) {
    std::istringstream lines(ptx.substr(ptx.find(".reg")));
    for (std::string line; std::getline(lines, line);) {
      if (line[0] != '.' && line != "ret;" && line != "}") program_.push_back(parsed(line));
    }
    for (int thread = 0; thread < threads; ++thread) slot("%tid.x")[thread] = thread;
  }

  void run(int64_t groups, const void* arguments) {
    slot("arguments").assign(threads_, reinterpret_cast<uintptr_t>(arguments));
    for (int64_t group = 0; group < groups; ++group) {
      slot("%ctaid.x").assign(threads_, group);
      shared_.assign(shared_.size(), kPoison);
      uses_.assign(uses_.size(), {});
      for (const Instruction& instruction : program_) execute(instruction);
    }
  }

 private:
  using Word = uint64_t;
  using Slot = std::vector<Word>;
  using Operation = std::function<Word(Word, Word, Word)>;

  static constexpr char kPoison = 0x7F;
  static constexpr int kNobody = -1;
  static constexpr int kSeveral = -2;

  struct Instruction {
    std::string name;
    const Slot* guard = nullptr;
    std::vector<Slot*> operands;
    Operation operation;
  };

  /// Since the last barrier.
  struct Use {
    int thread = kNobody;
    bool is_written = false;
  };

  Slot& slot(const std::string& name) {
    Word value = 0;
    if (name.starts_with("0f") || name.starts_with("0d")) {
      value = std::stoull(name.substr(2), nullptr, 16);
    } else if (name[0] == '-' || (name[0] >= '0' && name[0] <= '9')) {
      value = std::stoll(name);
    }
    return slots_.try_emplace(name, threads_, value).first->second;
  }

  Instruction parsed(std::string line) {
    for (char& letter : line) letter = std::strchr(",;{}[]+", letter) != nullptr ? ' ' : letter;
    std::istringstream words(line);
    Instruction instruction;
    words >> instruction.name;
    if (instruction.name[0] == '@') {
      instruction.guard = &slot(instruction.name.substr(1));
      words >> instruction.name;
    }
    for (std::string word; words >> word;) instruction.operands.push_back(&slot(word));
    if (const auto found = operations().find(instruction.name); found != operations().end()) {
      instruction.operation = found->second;
      instruction.operands.resize(4, &slot("0"));
    }
    return instruction;
  }

  template <class T, class Bits>
  static void add_floats(std::map<std::string, Operation>& table, const std::string& type) {
    const auto add = [&](const std::string& name, T (*function)(T, T, T)) {
      table[name + type] = [function](Bits a, Bits b, Bits c) {
        return std::bit_cast<Bits>(function(std::bit_cast<T>(a), std::bit_cast<T>(b), std::bit_cast<T>(c)));
      };
    };
    add("add.rn", [](T a, T b, T) { return a + b; });
    add("sub.rn", [](T a, T b, T) { return a - b; });
    add("mul.rn", [](T a, T b, T) { return a * b; });
    add("div.rn", [](T a, T b, T) { return a / b; });
    add("fma.rn", [](T a, T b, T c) { return std::fma(a, b, c); });
    add("neg", [](T a, T, T) { return -a; });
    table["cvt.rn" + type + ".u32"] = [](uint32_t a, Word, Word) {
      return std::bit_cast<Bits>(static_cast<T>(a));
    };
    table["mov" + type] = table["mov.u32"];
    table["selp" + type] = table["selp.b32"];
  }

  static const std::map<std::string, Operation>& operations() {
    using U = uint32_t;
    static const auto all = [] {
      std::map<std::string, Operation> table = {
          {"mov.u32", [](Word a, Word, Word) { return a; }},
          {"cvta.to.global.u64", [](Word a, Word, Word) { return a; }},
          {"selp.b32", [](Word a, Word b, Word c) { return c != 0 ? a : b; }},
          {"add.u32", [](U a, U b, U) { return a + b; }},
          {"sub.u32", [](U a, U b, U) { return a - b; }},
          {"mul.lo.u32", [](U a, U b, U) { return a * b; }},
          {"mul.hi.u32", [](Word a, Word b, Word) { return a * b >> 32; }},
          {"mad.lo.u32", [](U a, U b, U c) { return a * b + c; }},
          {"mad.wide.s32", [](int32_t a, int32_t b, Word c) { return int64_t{a} * b + c; }},
          {"div.u32", [](U a, U b, U) { return a / b; }},
          {"min.u32", [](U a, U b, U) { return std::min(a, b); }},
          {"shr.u32", [](U a, U b, U) { return a >> b; }},
          {"and.b32", [](U a, U b, U) { return a & b; }},
          {"and.pred", [](U a, U b, U) { return a & b; }},
          {"not.pred", [](U a, U, U) { return a ^ 1; }},
          {"setp.lt.u32", [](U a, U b, U) { return a < b; }},
          {"cvt.rn.f32.f64", [](Word a, Word, Word) {
             return std::bit_cast<U>(static_cast<float>(std::bit_cast<double>(a)));
           }}};
      add_floats<float, U>(table, ".f32");
      add_floats<double, Word>(table, ".f64");
      return table;
    }();
    return all;
  }

  void execute(const Instruction& instruction) {
    const auto& at = instruction.operands;
    const std::string& name = instruction.name;
    if (name == "bra") {
      skipping_ = instruction.guard;
    } else if (name.ends_with(':')) {
      skipping_ = nullptr;
    } else if (name == "bar.sync" && skipping_ == nullptr) {
      uses_.assign(uses_.size(), {});
    } else if (instruction.operation) {
      for (int t = 0; t < threads_; ++t) {
        if (is_active(instruction, t))
          (*at[0])[t] = instruction.operation((*at[1])[t], (*at[2])[t], (*at[3])[t]);
      }
    } else if (name.starts_with("ld.") || name.starts_with("st.")) {
      move(instruction);
    } else {
      throw std::logic_error("cannot run " + name);
    }
  }

  bool is_active(const Instruction& instruction, int thread) const {
    return (skipping_ == nullptr || (*skipping_)[thread] == 0) &&
           (instruction.guard == nullptr || (*instruction.guard)[thread] != 0);
  }

  void move(const Instruction& instruction) {
    const auto& at = instruction.operands;
    const bool writes = instruction.name[0] == 's';
    const bool is_shared = instruction.name.find(".shared") != std::string::npos;
    const size_t bytes = instruction.name.ends_with("64") ? 8 : 4;
    const size_t parts = at.size() - 2;
    for (int thread = 0; thread < threads_; ++thread) {
      if (!is_active(instruction, thread)) continue;
      const Word start = (*at[writes ? 0 : parts])[thread] + (*at[writes ? 1 : parts + 1])[thread];
      if (start % (parts * bytes) != 0) throw std::logic_error("a misaligned " + instruction.name);
      for (size_t part = 0; part < parts; ++part) {
        const Word address = start + part * bytes;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        void* place = is_shared ? shared_place(address, thread, writes) : reinterpret_cast<void*>(address);
        Word& value = (*at[writes ? 2 + part : part])[thread];
        std::memcpy(writes ? place : &value, writes ? &value : place, bytes);
      }
    }
  }

  void* shared_place(uint32_t address, int thread, bool writes) {
    Use& use = uses_.at(address / sizeof(float));
    const bool is_own = use.thread == kNobody || use.thread == thread;
    if (!is_own && (writes || use.is_written)) throw std::logic_error("a race in shared memory");
    use = {is_own ? thread : kSeveral, use.is_written || writes};
    return &shared_[address];
  }

  int threads_;
  std::vector<char> shared_;
  std::vector<Use> uses_;
  std::map<std::string, Slot> slots_;
  std::vector<Instruction> program_;
  /// Who has branched past the instructions up to the next label.
  const Slot* skipping_ = nullptr;
};

}  // namespace isokern::testing
