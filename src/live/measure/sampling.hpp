#pragma once

#include <optional>
#include <vector>

#include "core/base/units.hpp"

namespace gpulink {

/// How much work a round gets.
struct Sampling {
  std::optional<int> repeats;  ///< exactly this many samples, instead of the stopping rule
  Seconds least_time{};
  Seconds time_limit{};
  Seconds warm_up{};         ///< for links that have been idle
  bool always_warm = false;  ///< for all links
  bool keep_raw = false;
  bool screening = false;  ///< three samples are enough if their median is within 1% of the fastest
};

/// Sampling stops when every flow's median is known to 1%, or when time is up.
bool has_enough_samples(const Sampling& sampling, const std::vector<std::vector<Seconds>>& by_flow,
                        Seconds elapsed);

}  // namespace gpulink
