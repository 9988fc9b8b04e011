#include "backends/jit/batch.hpp"
#include "ops/order/select/kernels.hpp"

namespace isokern::detail::order {
namespace {

constexpr int64_t kMarksInWord = 32;

void launch_on_marks(const Device& device, const char* kernel, int64_t bytes, int64_t items,
                     const Marks& marks, const jit::Arguments& arguments) {
  jit::Batch batch(device);
  const int64_t threads = batch.group_threads();
  batch.add({"ops/order/select/select.cl", kernel, {{"THREADS", threads}, {"BYTES", bytes}}},
            ceil_div(items, threads),
            arguments + jit::Arguments{{"bits", marks.bits}, {"counts", marks.counts}, {"size", marks.size}});
  batch.submit();
}

void mark_words(const Device& device, const uint8_t* flags, const Marks& marks) {
  launch_on_marks(device, "mark_tiles", 0, ceil_div(marks.size, kMarksInWord), marks, {{"flags", flags}});
}

void gather_marked(const Device& device, const Marks& marks, const void* elements, int64_t bytes,
                   int64_t first_index, void* chosen) {
  launch_on_marks(device, "gather_chosen", elements != nullptr ? bytes : 0, marks.size, marks,
                  {{"elements", elements}, {"chosen", chosen}, {"first_index", first_index}});
}

}  // namespace

SelectKernels SelectKernels::jit() { return {kMarksInWord, mark_words, gather_marked}; }

}  // namespace isokern::detail::order
