#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace isokern::detail {

/// Finds a maximum of a function of two or three variables within a box, by Newton's method with a trust
/// region. The caller evaluates the function, and its derivatives are differences.
class NewtonMaximiser {
 public:
  using Vector = std::array<double, 3>;

  /// It sets out from the best of `starts`.
  NewtonMaximiser(int size, const Vector& low, const Vector& high, std::vector<Vector> starts);

  /// Where it needs the function next. There are none once it has ended.
  const std::vector<Vector>& wanted() const { return wanted_; }
  void tell(std::span<const double> values);
  const Vector& best() const { return best_; }
  double value() const { return value_; }

 private:
  enum class Stage : uint8_t { starts, differences, step };

  /// A point, and how much the quadratic model rises to it.
  struct Proposal {
    Vector point;
    double gain;
  };

  void ask_for_differences(bool with_hessian);
  void take_differences(std::span<const Vector> points, std::span<const double> values);
  void update_hessian(const Vector& old_gradient);
  Proposal best_in_region() const;
  bool solve_on_face(const std::array<bool, 3>& is_free, Vector& step) const;
  void propose();
  void take_step(const Vector& point, double value);

  int size_;
  Vector low_;
  Vector high_;
  std::vector<Vector> wanted_;
  Stage stage_ = Stage::starts;
  Vector best_{};
  double value_ = 0;
  Vector gradient_{};
  std::array<Vector, 3> hessian_{};
  /// Whether the Hessian comes from differences at the best point, and not from an update.
  bool is_fresh_ = false;
  Vector last_step_{};
  double radius_;
  double promised_gain_ = 0;
  int steps_ = 0;
};

}  // namespace isokern::detail
