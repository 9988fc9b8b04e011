#include "backends/jit/memory.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/jit/batch.hpp"
#include "backends/tuning.hpp"

namespace isokern::detail::jit {
namespace {

constexpr int64_t kWord = 4;

/// Copies by a kernel, in units of 1, 4 or 16 bytes.
void copy_units(Context& context, char* to, const char* from, int64_t bytes, int64_t unit) {
  Batch batch(context);
  const int64_t threads = batch.group_threads();
  const int64_t most = context.launch_bytes();
  for (int64_t done = 0; done < bytes; done += most) {
    const int64_t count = std::min(most, bytes - done) / unit;
    batch.add({"backends/jit/copy.cl", "copy_units", {{"THREADS", threads}, {"UNIT_BYTES", unit}}},
              ceil_div(count, threads),
              {{"destination", to + done}, {"source", from + done}, {"count", count}});
  }
  batch.submit();
}

/// How many of the first bytes the runtime can move by itself.
int64_t aligned_bytes(const Context& context, const Span& span) {
  const int64_t alignment = context.limits().copy_alignment;
  return span.offset % alignment == 0 ? span.bytes / alignment * alignment : 0;
}

void upload(Context& context, char* destination, const char* source, int64_t bytes) {
  const Span to = context.locate(destination, bytes);
  const int64_t aligned = aligned_bytes(context, to);
  if (aligned > 0) context.runtime().upload(to.part(0, aligned), source);
  for (int64_t done = aligned; done < bytes; done += tuning::jit::kUnalignedPieceBytes) {
    const int64_t part = std::min(tuning::jit::kUnalignedPieceBytes, bytes - done);
    std::vector<char> words(ceil_div(part, kWord) * kWord);
    std::memcpy(words.data(), source + done, part);
    const auto landed = context.allocate(std::ssize(words));
    context.runtime().upload(context.locate(landed.get(), std::ssize(words)), words.data());
    copy_units(context, destination + done, static_cast<const char*>(landed.get()), part, 1);
  }
}

void download(Context& context, char* destination, const char* source, int64_t bytes) {
  const Span from = context.locate(source, bytes);
  if (aligned_bytes(context, from) == bytes) return context.runtime().download(destination, from);
  const int64_t skipped = from.offset % kWord;
  for (int64_t done = 0; done < bytes; done += tuning::jit::kUnalignedPieceBytes) {
    const int64_t part = std::min(tuning::jit::kUnalignedPieceBytes, bytes - done);
    std::vector<char> words(ceil_div(skipped + part, kWord) * kWord);
    context.runtime().download(words.data(), from.part(done - skipped, std::ssize(words)));
    std::memcpy(destination + done, words.data() + skipped, part);
  }
}

void copy_within(Context& context, char* destination, const char* source, int64_t bytes) {
  const Span to = context.locate(destination, bytes);
  const Span from = context.locate(source, bytes);
  constexpr int64_t kQuad = 16;
  int64_t done = 0;
  // WebGPU's own copies go to an engine that is built for the bus, at a tenth of the memory's rate.
  const bool is_slow = context.runtime().language() == Language::wgsl && !context.info().software;
  if (is_slow && bytes >= tuning::jit::kSmallestKernelCopyBytes && (to.offset | from.offset) % kQuad == 0) {
    done = bytes / kQuad * kQuad;
    copy_units(context, destination, source, done, kQuad);
  } else if (to.buffer != from.buffer) {
    done = std::min(aligned_bytes(context, to), aligned_bytes(context, from));
    if (done > 0) context.runtime().copy(to.part(0, done), from.part(0, done));
  }
  const int64_t unit = (to.offset | from.offset | (bytes - done)) % kWord == 0 ? kWord : 1;
  if (done < bytes) copy_units(context, destination + done, source + done, bytes - done, unit);
}

}  // namespace

void copy_bytes(Context& context, void* destination, const void* source, int64_t bytes) {
  if (bytes == 0) return;
  const auto move =
      !Addresses::is_made_up(source) ? upload : (Addresses::is_made_up(destination) ? copy_within : download);
  move(context, static_cast<char*>(destination), static_cast<const char*>(source), bytes);
}

void clear_bytes(Context& context, void* destination, int64_t bytes) {
  if (bytes == 0) return;
  const Span to = context.locate(destination, bytes);
  const int64_t aligned = aligned_bytes(context, to);
  if (aligned > 0) context.runtime().zero(to.part(0, aligned));
  if (aligned == bytes) return;
  const int64_t piece = ceil_div(std::min(tuning::jit::kUnalignedPieceBytes, bytes - aligned), kWord) * kWord;
  const auto zeros = context.allocate(piece);
  context.runtime().zero(context.locate(zeros.get(), piece));
  for (int64_t done = aligned; done < bytes; done += piece) {
    copy_units(context, static_cast<char*>(destination) + done, static_cast<const char*>(zeros.get()),
               std::min(piece, bytes - done), 1);
  }
}

}  // namespace isokern::detail::jit
