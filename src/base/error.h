// The two ways to fail outside a basket: the world refuses, or we have a bug.
#pragma once

#include <stdexcept>
#include <string_view>

namespace muster {

/// A failure of the outside world, worded for the operator.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An Error of the form "`doing`: <what errno says>".
Error system_error(std::string_view doing);

/// Aborts when one of our own invariants does not hold.
void require(bool holds, std::string_view invariant);

}  // namespace muster
