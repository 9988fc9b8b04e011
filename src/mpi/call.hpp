#pragma once

#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/detail/distributed.hpp"

namespace isokern::detail::distributed {

/// What all ranks must have alike.
struct Setting {
  std::string_view name;
  uint64_t value;
};

uint64_t hash_of(std::string_view bytes);

template <class Record>
uint64_t hash_of_record(const Record& record) {
  return hash_of({reinterpret_cast<const char*>(&record), sizeof(Record)});
}

/// One operation on all ranks. Before each collective, and at the end, the ranks tell each other whether they
/// are well. One that has failed says so at the others' next such point, wherever that is, so that none waits
/// for ever.
class Call {
 public:
  /// Returns what `body` does, unless it throws on any rank.
  static Array run(const Ranks& ranks, std::string_view operation, FunctionRef<Array(Call&)> body);

  int rank() const { return ranks_.rank(); }
  int size() const { return ranks_.size(); }

  /// Throws InvalidArgument on all ranks unless they have the same settings.
  void expect_alike(std::initializer_list<Setting> settings);

  /// Where each rank's elements start, and at last their total.
  std::vector<int64_t> starts_of(int64_t count);

  /// Each rank's values, which are equally many, in a row.
  template <class T>
  std::vector<T> gather_all(const std::vector<T>& own) {
    std::vector<T> all(own.size() * size());
    communicate(
        [&] { ranks_.gather_all(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all))); });
    return all;
  }

  void exchange(const Array& sent, std::span<const int> sent_bytes, const Array& received,
                std::span<const int> received_bytes);
  void combine(std::span<int64_t> numbers, bool maximum);

 private:
  Call(const Ranks& ranks, std::string_view operation);

  void communicate(FunctionRef<void()> collective);
  /// Throws the error of the first rank that has one.
  void agree(const std::exception_ptr& own_error);

  const Ranks& ranks_;
  std::string_view operation_;
  bool is_over_ = false;  // Every rank is leaving, or MPI itself has failed.
};

/// For a rank that failed before it could make a call. It meets the others in theirs, and throws.
[[noreturn]] void abandon(const Ranks& ranks, const std::exception_ptr& error);

}  // namespace isokern::detail::distributed
