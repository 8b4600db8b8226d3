#pragma once

#include <cstddef>
#include <optional>

#include "core/model/route.hpp"
#include "core/place/search/groups.hpp"

namespace gpulink {

/// A PCIe link above several GPUs of a ring that have no P2P (peer access). Each of them sends all its data
/// up to host memory and receives it from there, so each gets only a part of the link.
struct SharedUplink {
  Hop link;
  std::size_t gpus = 0;
  Bandwidth each;
};

/// The one that leaves the least for each GPU. Empty unless that is less than the ring's slowest pair gives.
std::optional<SharedUplink> limiting_uplink(const Host& host, const Group& group);

/// What each GPU of the group sends in a ring over PCIe.
Bandwidth pcie_ring_bandwidth(const Host& host, const Group& group);

}  // namespace gpulink
