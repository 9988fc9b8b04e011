#include "backends/jit/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backends/jit/batch.hpp"

namespace isokern::detail::jit {
namespace {

constexpr size_t kKernelAxes = 4;
constexpr int64_t kWord = 4;

// Bounds the scratch memory of an unaligned copy.
constexpr int64_t kPieceBytes = 16 << 20;

/// The elements that one side of a copy touches, counted from its first.
struct Reach {
  int64_t lowest = 0;
  int64_t highest = 0;

  Reach(const std::vector<CopyAxis>& axes, int64_t CopyAxis::* stride) {
    for (const CopyAxis& axis : axes)
      (axis.*stride < 0 ? lowest : highest) += (axis.extent - 1) * axis.*stride;
  }
};

/// Halves the copy until each side fits a launch.
void add_copy(Batch& batch, char* to, const char* from, int64_t element_bytes, std::vector<CopyAxis> axes) {
  std::erase_if(axes, [](const CopyAxis& axis) { return axis.extent == 1; });
  const Reach written(axes, &CopyAxis::to_stride);
  const Reach read(axes, &CopyAxis::from_stride);
  int64_t count = 1;
  for (const CopyAxis& axis : axes) count *= axis.extent;
  const int64_t widest =
      std::max({written.highest - written.lowest + 1, read.highest - read.lowest + 1, count});
  if (axes.size() > kKernelAxes || widest * element_bytes > batch.context().launch_bytes()) {
    CopyAxis& axis = *std::ranges::max_element(axes, {}, [&](const CopyAxis& a) {
      return axes.size() > kKernelAxes
                 ? -a.extent
                 : (a.extent - 1) * std::max({std::abs(a.to_stride), std::abs(a.from_stride), int64_t{1}});
    });
    const int64_t whole = std::exchange(axis.extent, axis.extent / 2);
    add_copy(batch, to, from, element_bytes, axes);
    to += axis.extent * axis.to_stride * element_bytes;
    from += axis.extent * axis.from_stride * element_bytes;
    axis.extent = whole - axis.extent;
    return add_copy(batch, to, from, element_bytes, axes);
  }

  axes.insert(axes.begin(), kKernelAxes - axes.size(), CopyAxis{});
  const int64_t threads = batch.group_threads();
  batch.add({"backends/jit/copy.cl",
             "copy_elements",
             {{"THREADS", threads},
              {"BITS8", element_bytes == 1},
              {"BITS16", element_bytes == 2},
              {"BITS32", element_bytes == 4},
              {"BITS64", element_bytes == 8}}},
            ceil_div(count, threads),
            {{"destination", to + written.lowest * element_bytes},
             {"source", from + read.lowest * element_bytes},
             {"count", count},
             {"to_first", -written.lowest},
             {"from_first", -read.lowest},
             {"extent1", axes[1].extent},
             {"extent2", axes[2].extent},
             {"extent3", axes[3].extent},
             {"to0", axes[0].to_stride},
             {"to1", axes[1].to_stride},
             {"to2", axes[2].to_stride},
             {"to3", axes[3].to_stride},
             {"from0", axes[0].from_stride},
             {"from1", axes[1].from_stride},
             {"from2", axes[2].from_stride},
             {"from3", axes[3].from_stride}});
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
  for (int64_t done = aligned; done < bytes; done += kPieceBytes) {
    const int64_t part = std::min(kPieceBytes, bytes - done);
    std::vector<char> words(ceil_div(part, kWord) * kWord);
    std::memcpy(words.data(), source + done, part);
    const auto landed = context.allocate(std::ssize(words));
    context.runtime().upload(context.locate(landed.get(), std::ssize(words)), words.data());
    copy_elements(context, destination + done, landed.get(), 1, {{part, 1, 1}});
  }
}

void download(Context& context, char* destination, const char* source, int64_t bytes) {
  const Span from = context.locate(source, bytes);
  if (aligned_bytes(context, from) == bytes) return context.runtime().download(destination, from);
  const int64_t skipped = from.offset % kWord;
  for (int64_t done = 0; done < bytes; done += kPieceBytes) {
    const int64_t part = std::min(kPieceBytes, bytes - done);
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
  if (is_slow && bytes >= 1 << 20 && (to.offset | from.offset) % kQuad == 0) {
    done = bytes / kQuad * kQuad;
    copy_elements(context, destination, source, kQuad, {{done / kQuad, 1, 1}});
  } else if (to.buffer != from.buffer) {
    done = std::min(aligned_bytes(context, to), aligned_bytes(context, from));
    if (done > 0) context.runtime().copy(to.part(0, done), from.part(0, done));
  }
  const int64_t unit = (to.offset | from.offset | (bytes - done)) % kWord == 0 ? kWord : 1;
  if (done < bytes)
    copy_elements(context, destination + done, source + done, unit, {{(bytes - done) / unit, 1, 1}});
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
  const auto zero = context.allocate(kWord);
  context.runtime().zero(context.locate(zero.get(), kWord));
  copy_elements(context, static_cast<char*>(destination) + aligned, zero.get(), 1, {{bytes - aligned, 1, 0}});
}

void copy_elements(Context& context, void* destination, const void* source, int64_t element_bytes,
                   std::vector<CopyAxis> axes) {
  Batch batch(context);
  add_copy(batch, static_cast<char*>(destination), static_cast<const char*>(source), element_bytes,
           std::move(axes));
  batch.submit();
}

}  // namespace isokern::detail::jit
