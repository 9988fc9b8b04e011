#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "isokern/fuse.hpp"
#include "ops/fuse/program.hpp"
#include "ops/output.hpp"

namespace isokern::detail {

Signature signature_of(const Argument& argument);

/// One call of a program: every shape, and the numbers that the host computes. It touches no device.
class FusedPlan {
 public:
  /// The arguments must outlive it. Throws InvalidArgument, with the user's line.
  FusedPlan(const FusedProgram& program, std::span<const Argument> arguments);
  /// For some rows of the arguments of `whole`, whose numbers and sizes it keeps.
  FusedPlan(const FusedPlan& whole, std::span<const Argument> rows);
  FusedPlan(const FusedPlan&) = delete;
  FusedPlan& operator=(const FusedPlan&) = delete;

  const FusedProgram& program() const { return program_; }
  std::span<const Argument> arguments() const { return arguments_; }

  const Shape& shape_of(NodeId id) const { return *values_[id].shape; }
  ArraySpec spec_of(NodeId id) const { return {shape_of(id), program_.graph()[id].dtype()}; }
  /// The bits of a number on the host, or the first item that a slice or a pick takes.
  uint64_t bits_of(NodeId id) const { return values_[id].bits; }
  int64_t integer_of(NodeId id) const { return static_cast<int64_t>(values_[id].bits); }

  /// The GPU of the first argument that is on one, or else `cpu`.
  Device home() const;

  /// Fills new arrays, which spec_of() has described.
  void run(const std::optional<Device>& device, std::span<const Array> outputs) const;
  /// The same on a device that is settled already.
  void run_on(const Device& device, std::span<const Array> outputs) const;
  /// Fills a caller's, which it checks. They may be strided, and may overlap the arguments.
  void run_into(const std::optional<Device>& device, std::span<const Array> out) const;

 private:
  struct Value {
    uint64_t bits = 0;
    const Shape* shape = nullptr;
  };

  Value value_of(const Node& node);
  const Shape* broadcast(const Node& node);
  Value sliced(const Node& node);
  Shape reshaped(const Node& node) const;
  const Shape* kept(Shape shape) { return &shapes_.emplace_front(std::move(shape)); }

  const FusedProgram& program_;
  std::span<const Argument> arguments_;
  std::vector<Value> values_;
  std::forward_list<Shape> shapes_;
};

/// The message for an index that is out of range.
std::string out_of_range(int64_t index, int64_t axis, int64_t extent);

}  // namespace isokern::detail
