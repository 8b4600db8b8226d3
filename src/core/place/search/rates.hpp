#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "core/model/result.hpp"

namespace gpulink {

/// An assumed rate is only for ranking links whose speed the input does not give. It is never shown.
enum class RateBasis : std::uint8_t { assumed, estimated, measured };
constexpr auto names_of(RateBasis /*tag*/) {
  return std::array{"assumed", "estimated", "measured"};
}

/// The typical fraction of a PCIe link's nominal rate for a copy through host memory.
/// CUDA overlaps the two halves of a staged copy. Published runs of p2pBandwidthLatencyTest read 10-11, 18-22
/// and 42 GB/s on PCIe 3.0, 4.0 and 5.0 x16.
constexpr double share_staged = 0.65;

/// The bandwidth of a large copy that runs alone on its route, in the slower of the two directions.
struct Rate {
  Bandwidth bandwidth;
  RateBasis basis = RateBasis::assumed;
  std::optional<bool> peer_access;  ///< in both directions
};

/// "estimated", "measured", or "simulated" where a stand-in driver did the measuring.
std::string_view provenance(const Host& host, const Rate& rate);

/// The rate of every pair of a host's GPUs. A GPU paired with itself stands for its link to host memory.
class Rates {
 public:
  /// Starts with an estimate for every pair.
  explicit Rates(const Host& host);

  const Rate& between(GpuIndex a, GpuIndex b) const { return rates_.at(std::minmax(a, b)); }
  Rate& between(GpuIndex a, GpuIndex b) { return rates_.at(std::minmax(a, b)); }

 private:
  std::map<std::pair<GpuIndex, GpuIndex>, Rate> rates_;
};

}  // namespace gpulink
