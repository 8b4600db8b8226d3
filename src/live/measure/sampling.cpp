#include "live/measure/sampling.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/analysis/statistics.hpp"

namespace gpulink {
namespace {

constexpr double precision = 0.01;

/// A disturbance only adds time, so such a median is undisturbed.
bool median_is_near_fastest(const std::vector<Seconds>& samples) {
  const Statistics time = summarise(samples);
  return Seconds{time.median} <= Seconds{time.min} * (1 + precision);
}

}  // namespace

bool has_enough_samples(const Sampling& sampling, const std::vector<std::vector<Seconds>>& by_flow,
                        Seconds elapsed) {
  constexpr std::size_t fewest_in_a_hurry = 3;
  constexpr std::size_t fewest = 5;
  constexpr std::size_t most = 1000;

  const std::size_t count = by_flow.front().size();
  if (sampling.repeats) return std::cmp_greater_equal(count, *sampling.repeats);
  if (count >= most || (elapsed >= sampling.time_limit && count >= fewest_in_a_hurry)) return true;
  if (sampling.screening && count == fewest_in_a_hurry)
    return std::ranges::all_of(by_flow, median_is_near_fastest);
  if (count < fewest || elapsed < sampling.least_time) return false;
  // Sorting after every sample would cost more than the samples of a small message.
  if (count % std::max<std::size_t>(1, std::bit_floor(count) / 8) != 0) return false;
  return std::ranges::all_of(by_flow,
                             [](const auto& samples) { return median_uncertainty(samples) <= precision; });
}

}  // namespace gpulink
